"""For the goals that compare images: which concepts tell them apart."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.stages.mechanisms.association import SCORES, scores, with_q_values
from faultline.stages.mechanisms.config import Inquiry
from faultline.stages.mechanisms.evidence import Evidence
from faultline.stages.mechanisms.learned import decided, frequent

GOALS = ("errors", "confusion", "subgroups")


def _splits(
    evidence: Evidence, classes: list[str], goal: str
) -> Iterator[tuple[str, str, Array, Array]]:
    """Which images are compared and which of them stand out, in words and as flags."""
    truth = np.array([case.truth for case in evidence.cases], dtype=object)
    subgroups = np.array([case.subgroup for case in evidence.cases], dtype=object)
    said = evidence.predicted
    for name in classes if goal in GOALS else []:
        if goal == "subgroups":
            for value in sorted(set(subgroups)):
                yield f"predicted {name}", value, said == name, subgroups == value
        elif goal == "errors":
            yield f"true {name}", "wrong", truth == name, said != name
            yield f"true {name}", "right", truth == name, said == name
        else:
            for other in classes:
                among = (truth == name) & np.isin(said, classes)
                yield f"true {name}", f"predicted {other}", among, said == other


def contrasts(
    evidence: Evidence, classes: list[str], inquiry: Inquiry, level: float
) -> pd.DataFrame:
    mechanisms = frequent(evidence, inquiry)
    present, tables = evidence.present(mechanisms), []
    for among, group, rows, inside in _splits(evidence, classes, inquiry.goal):
        about = {"among": among, "group": group, "concept": mechanisms}
        table = pd.DataFrame(about | scores(present[rows], inside[rows]))
        tables.append(table[table["images"] >= inquiry.min_count])
    empty = pd.DataFrame(columns=["among", "group", "concept", *SCORES])
    found = pd.concat(tables, ignore_index=True) if tables else empty
    return decided(with_q_values(found), inquiry, level)
