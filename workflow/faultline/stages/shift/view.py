"""The data of the view of the embedding map."""

import json
from typing import Any

from faultline.core.report.explorer import Explorer, records
from faultline.core.results import Results

_SHOWN = 24


def view(results: Results, explorer: Explorer) -> dict[str, Any] | None:
    if not results.has("shift/map"):
        return None
    points, worst, parts = map(results.table, ("shift/map", "shift_samples", "shift_subgroups"))
    points["new"] = points["set"] == "candidate"
    sides = points["candidate"].where(points["new"], results.reference)
    points["index"], found = explorer.indices(points["row"], sides), {}
    for name, own in points.groupby("candidate", sort=False):
        columns = own[["x", "y", "new", "index"]].sort_values("y")  # not in the rows' order
        found[str(name)] = {
            "points": json.loads(columns.to_json(orient="values", double_precision=3)),
            "samples": explorer.show(worst["row"][worst["candidate"] == name].head(_SHOWN), name),
            "subgroups": records(parts[parts["candidate"] == name]),
        }
    return found
