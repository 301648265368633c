"""The data of the view of the embedding map."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from faultline.auditing.explorer import Explorer, records
from faultline.auditing.results import Results
from faultline.stages.shift.section import verdict

_PICTURED = 24


def view(results: Results, explorer: Explorer) -> dict[str, Any] | None:
    if not results.has("shift/map"):
        return None
    points, parts, tests = map(results.table, ("shift/map", "shift_subgroups", "shift/tests"))
    points = points.sort_values("y")  # not in the rows' order, which an anonymous report hides
    points["new"] = points["set"] == "candidate"
    points["index"] = explorer.indices(
        points["row"], points["candidate"].where(points["new"], results.reference)
    )
    strangest, found = (
        json.loads(Path(str(results.cache_file("shift_strangest.json"))).read_bytes()),
        {},
    )
    for _, row in results.table("shift/verdicts").iterrows():
        name, shifted = row["candidate"], row["verdict"] == "shifted"
        own = points[points["candidate"] == name][["x", "y", "new", "index"]]
        explorer.show(strangest[name][:_PICTURED] * shifted, name)
        found[name] = {
            "verdict": verdict(row, tests),
            "size": float(np.nan_to_num(row["effect_size"], nan=1e9)) if shifted else None,
            "points": json.loads(own.to_json(orient="values", double_precision=3)),
            "samples": explorer.indices(strangest[name], name),
            "subgroups": records(parts[parts["candidate"] == name]),
        }
    return found
