"""The data of the view of slices."""

from typing import Any

from faultline.auditing.explorer import Explorer
from faultline.auditing.results import Results
from faultline.stages.slices.wording import in_full

_PAIRS, _PICTURED = 8, 24


def view(results: Results, explorer: Explorer) -> list[dict[str, Any]]:
    members, growth, found = results.table("slices/members"), results.table("slices/growth"), []
    for _, row in results.table("slices/slices").iterrows():
        own, dataset = members[members["slice"] == row["slice"]], row["dataset"]
        pairs = own[["row", "similar_row"]].dropna().astype(int).head(_PAIRS)
        shown = explorer.show([*pairs.to_numpy().ravel(), *own["row"].head(_PICTURED)], dataset)
        indices = explorer.indices(own["row"], dataset)
        found.append(
            {
                "number": str(row["slice"]),
                "name": f"{dataset}: {row['description']}",
                "sentence": in_full(row, growth),
                "members": indices,
                "pairs": [shown[2 * place : 2 * place + 2] for place in range(len(pairs))],
            }
        )
    return found
