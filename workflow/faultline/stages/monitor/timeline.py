"""A candidate's windows in turn, and the episodes of harm among them."""

import hashlib
import math
from collections.abc import Callable, Iterator, MutableMapping
from dataclasses import dataclass

import numpy as np

from faultline.arrays import Array
from faultline.models.predictions import HELD_CELLS, Logits, Predictions, row_blocks
from faultline.stages.monitor.states import Labelled, Row, hits_of, is_surely_above
from faultline.stages.monitor.windows import Window
from faultline.stats.estimation.estimator import ModelOutputs
from faultline.stats.sampling import subsample

_FALL = ("basis", "class", "measure", "value", "others_value", "gap", "gap_low", "gap_high")


def content(*arrays: Logits) -> str:
    digest = hashlib.sha1(usedforsecurity=False)
    for one in arrays:
        for part in row_blocks(len(one), math.prod(one.shape[1:])):
            digest.update(np.ascontiguousarray(one[part]).data)
    return digest.hexdigest()


def drawn_from(task: Predictions, vectors: Callable[[Array], Array], rows: Array) -> ModelOutputs:
    """All of them, unless many classes make their logits too large."""
    rows = subsample(rows, HELD_CELLS // len(task.classes), np.random.default_rng(0))
    ids = np.unique(task.ids[rows], return_inverse=True)[1]
    return ModelOutputs(task.logits[rows], vectors(rows), ids, task.truth[rows])


def judged(
    task: Predictions, vectors: Callable[[Array], Array], cut: list[Window],
    judge: Callable[[ModelOutputs, Labelled], Row], known: MutableMapping[str, Row],
) -> Iterator[tuple[str, Row]]:  # fmt: skip
    """Each window's key and row. One whose content is `known` is not tested again."""
    for window in cut:
        rows, own = window.pooled, window.rows[task.truth[window.rows] >= 0]
        drawn, seen = drawn_from(task, vectors, rows), rows[task.truth[rows] >= 0]
        ids = np.unique(task.ids[seen], return_inverse=True)[1]
        labelled = Labelled(task.truth[seen], task.predicted[seen], ids)
        if (key := content(drawn.logits, drawn.embeddings, drawn.ids, *labelled)) not in known:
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
                "labels": Labelled(task.truth[own], task.predicted[own], task.ids[own]),
                "classes": task.classes,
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


def _labels_show_recovery(harmed: Row, since: list[Row]) -> bool:
    """Whether the labels since the harm show the very measure that was harmed to be better. A
    window with no sample of the harmed class shows nothing."""
    labels = Labelled(*map(np.concatenate, zip(*(row["labels"] for row in since), strict=True)))
    code = harmed["classes"].index(harmed["class"]) if harmed["class"] else None
    return is_surely_above(hits_of(labels, code), harmed["value"])


def _shift_has_gone(harmed: list[Row], row: Row) -> bool:
    """Whether the shift that came with the harm has, and no label says that the harm stays."""
    if row["state"] == "undecided":
        return False
    if row.get("basis") == "labels" and row["gap_low"] > 0 and not row["well"]:
        return False
    least_size = min(window["shift_size"] * window["shifted"] for window in harmed)
    if row["shift_size"] < least_size * (0.5 if row["shifted"] else 0.8):
        return True
    last = harmed[-1]
    return last["basis"] == "estimate" and row["shifted"] and row.get("gap", 0) < last["gap"] / 3


def episodes(windows: list[Row]) -> list[Episode]:
    """Harm goes on until a window shows otherwise: by its labels, or because the shift that came
    with the harm has gone. A window that only lacks evidence ends nothing."""
    found = list[Episode]()
    for position, row in enumerate(windows):
        current = found[-1] if found and found[-1].end is None else None
        if row["state"] == "harmed":
            if current is None:
                found.append(Episode([]))
            found[-1].harmed.append(position)
        elif current:
            harmed = [windows[earlier] for earlier in current.harmed]
            since = windows[current.harmed[-1] + 1 : position + 1]
            is_well = row["well"] and _labels_show_recovery(harmed[-1], since)
            if is_well or _shift_has_gone(harmed, row):
                current.end = position
    return found


def with_undecided(windows: list[Row], found: list[Episode]) -> list[Row]:
    """Within an episode, a window that shows neither harm nor its end is not called steady."""
    open_positions = {
        position
        for episode in found
        for position in range(episode.harmed[0], episode.end or len(windows))
        if position not in episode.harmed
    }
    return [
        row | {"state": "undecided"} if position in open_positions else row
        for position, row in enumerate(windows)
    ]
