"""The data of the view of shared samples."""

from typing import Any

from faultline.auditing.explorer import Explorer
from faultline.auditing.results import Results

_PICTURED, _LISTED = 48, 20_000


def view(results: Results, explorer: Explorer) -> dict[str, Any]:
    """Each pair is two samples and what they share."""
    leaks, pairs = results.table("leakage").dropna(subset="other_row"), list[Any]()
    for (dataset, other), own in leaks.groupby(["dataset", "other"], sort=False):
        own = own.sort_values("shared", key=lambda kinds: kinds != "sample", kind="stable").head(
            _LISTED
        )
        sides = (own["row"], dataset), (own["other_row"], other)
        for rows, name in sides:
            explorer.show(rows.head(_PICTURED), name)
        pairs += zip(*(explorer.indices(*side) for side in sides), own["shared"], strict=True)
    return {"pairs": pairs, "total": len(leaks)}
