"""The data of the view of suspect labels."""

from typing import Any

from faultline.core.report.explorer import Explorer
from faultline.core.results import Results

_PICTURED, _LISTED = 24, 1000


def view(results: Results, explorer: Explorer) -> dict[str, Any]:
    """Each suspect is a sample, its label, the suggested class and the score."""
    rows = results.table("wrong_labels")
    listed = rows.groupby("dataset").head(0 if explorer.anonymous else _LISTED)
    for dataset, own in listed.groupby("dataset"):
        explorer.show(own["row"].head(_PICTURED), dataset)
    cells = (listed[name].tolist() for name in ("label", "suggested", "score"))
    suspects = zip(explorer.indices(listed["row"], listed["dataset"]), *cells, strict=True)
    return {"suspects": list(suspects), "total": len(rows)}
