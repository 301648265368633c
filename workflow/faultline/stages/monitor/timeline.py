"""A candidate's windows in turn, and the episodes of harm among them."""

import hashlib
import math
from collections.abc import Callable, Iterator, MutableMapping
from dataclasses import dataclass

import numpy as np

from faultline.core.arrays import Array
from faultline.core.estimation.estimator import Drawn
from faultline.core.models.logits import HELD_CELLS, Logits, blocks
from faultline.core.models.predictions import Predictions
from faultline.core.statistics.folds import at_most
from faultline.stages.monitor.states import Labelled, Row
from faultline.stages.monitor.windows import Window

_FALL = ("basis", "class", "measure", "value", "others_value", "gap", "gap_low", "gap_high")


def content(*arrays: Logits) -> str:
    digest = hashlib.sha1(usedforsecurity=False)
    for one in arrays:
        for part in blocks(len(one), math.prod(one.shape[1:])):
            digest.update(np.ascontiguousarray(one[part]).data)
    return digest.hexdigest()


def _drawn(task: Predictions, vectors: Callable[[Array], Array], rows: Array) -> Drawn:
    """All of them, unless many classes make their logits too large."""
    rows = at_most(rows, HELD_CELLS // len(task.classes), np.random.default_rng(0))
    ids = np.unique(task.ids[rows], return_inverse=True)[1]
    return Drawn(task.logits[rows], vectors(rows), ids, task.truth[rows])


def judged(
    task: Predictions, vectors: Callable[[Array], Array], cut: list[Window],
    judge: Callable[[Drawn, Labelled], Row], known: MutableMapping[str, Row],
) -> Iterator[tuple[str, Row]]:  # fmt: skip
    """Each window's key and row. One whose content is `known` is not tested again."""
    for window in cut:
        rows, own = window.pooled, window.rows[task.truth[window.rows] >= 0]
        drawn, seen = _drawn(task, vectors, rows), rows[task.truth[rows] >= 0]
        ids = np.unique(task.ids[seen], return_inverse=True)[1]
        labelled = Labelled(task.truth[seen], task.predicted[seen], ids)
        if (key := content(drawn.logits, drawn.vectors, drawn.ids, *labelled)) not in known:
            known[key] = judge(drawn, labelled)
        yield (
            key,
            known[key]
            | {
                "start": window.start,
                "first_row": task.samples.rows[window.rows[0]],
                "n": len(window.rows),
                "pooled": len(rows),
                "labelled": len(own),
                "accuracy": np.mean(task.truth[own] == task.predicted[own]) if len(own) else np.nan,
            },
        )


@dataclass
class Episode:
    harmed: list[int]  # positions among the windows
    end: int | None = None  # the first window that shows it to be over

    def row(self, windows: list[Row]) -> Row:
        worst = max(
            (windows[place] for place in self.harmed),
            key=lambda one: (one["basis"] == "labels", one["gap_low"]),
        )
        return {
            "onset": windows[self.harmed[0]]["start"],
            "end": "" if self.end is None else windows[self.end]["start"],
            "ongoing": self.end is None,
            "windows": len(self.harmed),
        } | {key: worst[key] for key in _FALL}


def episodes(windows: list[Row]) -> list[Episode]:
    """Harm goes on until a window shows otherwise: by its labels, or because the shift that came
    with the harm has gone. A window that only lacks evidence ends nothing."""
    found = list[Episode]()
    for place, row in enumerate(windows):
        current = found[-1] if found and found[-1].end is None else None
        if row["state"] == "harmed":
            found += [] if current else [Episode([])]
            found[-1].harmed.append(place)
        elif current:
            least = min(
                windows[one]["shift_size"] * windows[one]["shifted"] for one in current.harmed
            )
            last = windows[current.harmed[-1]]
            milder = row["shift_size"] < (least / 2 if row["shifted"] else least * 0.8)
            doubted = row.get("basis") == "labels" and row["gap_low"] > 0 and not row["well"]
            estimated = (
                last["basis"] == "estimate"
                and row["shifted"]
                and row.get("gap", 0) < last["gap"] / 3
            )
            if row["well"] or ((milder or estimated) and not doubted):
                current.end = place
    return found
