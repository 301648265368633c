"""The data of the view of suspect labels."""

from typing import Any

from faultline.auditing.explorer import Explorer
from faultline.auditing.results import Results

_PICTURED, _LISTED = 24, 1000
_COLUMNS = ("label", "suggested", "score", "source", "id", "identity")


def view(results: Results, explorer: Explorer) -> dict[str, Any]:
    """Each suspect is a sample, its label, the suggested class, the score, and the cells by which
    a downloaded sheet finds it again."""
    rows = results.table("wrong_labels").query("applied == ''")
    listed = rows.groupby("dataset").head(_LISTED)
    for dataset, own in listed.groupby("dataset"):
        explorer.show(own["row"].head(_PICTURED), dataset)
    cells = (listed[name].tolist() for name in _COLUMNS)
    suspects = zip(explorer.indices(listed["row"], listed["dataset"]), *cells, strict=True)
    return {"suspects": list(suspects), "total": len(rows)}
