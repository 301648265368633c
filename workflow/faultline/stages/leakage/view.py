"""The data of the view of shared samples."""

from typing import Any

from faultline.core.report.explorer import Explorer, records
from faultline.core.results import Results

_SHOWN = 40


def view(results: Results, explorer: Explorer) -> list[dict[str, Any]]:
    if explorer.anonymous:
        return []
    leaks = results.table("leakage").groupby(["dataset", "other"]).head(_SHOWN)
    own = explorer.show(leaks["row"], leaks["dataset"])
    return records(leaks.assign(index=own, twin=explorer.show(leaks["other_row"], leaks["other"])))
