"""A candidate's windows in order of time, and the episodes of harm among them.

No window depends on a later one.
"""

import hashlib
import math
from collections.abc import Callable, Iterator, MutableMapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from faultline import limits
from faultline.arrays import Array
from faultline.data.samples import Samples
from faultline.errors import FaultlineError
from faultline.models.predictions import HELD_CELLS, Logits, Predictions, row_blocks
from faultline.parallel import batches, ordered_map
from faultline.stages.monitor.stage import Every
from faultline.stages.monitor.states import Labels, WindowDrop, WindowVerdict
from faultline.stats.estimation.estimator import ModelOutputs
from faultline.stats.sampling import subsample

Embed = Callable[[Array], Array]  # from positions in a dataset to their embeddings

_MIN_POOLED_ROWS = 100


@dataclass(frozen=True)
class Window:
    start: str  # its first day, or its first row
    rows: Array
    pooled: Array  # with those of the windows just before it, if it is small


def cut_windows(samples: Samples, every: Every) -> list[Window]:
    """A period with no rows has no window, and a row with no date is in none."""
    windows: list[Window] = []
    for start, rows in _periods(samples, every):
        if len(windows) == limits.WINDOWS:
            raise FaultlineError(
                f"{samples.table} has over {limits.WINDOWS:,} windows. Raise `monitor.every`."
            )
        pooled = rows
        for earlier in reversed(windows):
            if len(pooled) >= _MIN_POOLED_ROWS:
                break
            pooled = np.append(earlier.rows, pooled)
        windows.append(Window(start, rows, pooled))
    return windows


def _periods(samples: Samples, every: Every) -> Iterator[tuple[str, Array]]:
    if isinstance(every, int):
        for batch in batches(len(samples), every):
            yield f"row {samples.rows[batch.start]}", np.arange(batch.start, batch.stop)
        return
    days = pd.Series(samples.days or [], dtype=float).dropna()
    dates = pd.to_datetime(days.astype(int).to_numpy().astype("M8[D]"))
    frequency = every[0].upper()  # pandas names each by its first letter
    for period, rows in pd.Series(days.index).groupby(dates.to_period(frequency)):
        yield f"{period.asfreq('D', 'start')}", rows.to_numpy()


@dataclass(frozen=True)
class JudgedWindow:
    window: Window
    key: str  # a digest of all that its verdict depends on
    verdict: WindowVerdict
    labels: Labels  # of its own rows, without those pooled with it


def digest_arrays(*arrays: Logits) -> str:
    digest = hashlib.sha1(usedforsecurity=False)
    for array in arrays:
        for block in row_blocks(len(array), math.prod(array.shape[1:])):
            digest.update(np.ascontiguousarray(array[block]).data)
    return digest.hexdigest()


def outputs_of(task: Predictions, embed: Embed, rows: Array) -> ModelOutputs:
    """Of all these rows, unless many classes make their logits too large."""
    rows = subsample(rows, HELD_CELLS // len(task.classes), np.random.default_rng(0))
    return ModelOutputs(task.logits[rows], embed(rows), _renumber(task.ids[rows]), task.truth[rows])


def _renumber(groups: Array) -> Array:
    """So that a window's digest does not depend on the ids outside it."""
    return np.unique(groups, return_inverse=True)[1]


def judge_windows(
    task: Predictions,
    embed: Embed,
    windows: list[Window],
    judge: Callable[[ModelOutputs, Labels], WindowVerdict],
    memo: MutableMapping[str, WindowVerdict],
    threads: int = 1,
) -> list[JudgedWindow]:
    """A window whose content is in `memo` is not tested again."""

    def judge_window(window: Window) -> JudgedWindow:
        outputs = outputs_of(task, embed, window.pooled)
        labels = Labels.of(task, window.pooled)
        labels = labels._replace(groups=_renumber(labels.groups))
        key = digest_arrays(outputs.logits, outputs.embeddings, outputs.ids, *labels)
        if key not in memo:
            memo[key] = judge(outputs, labels)
        return JudgedWindow(window, key, memo[key], Labels.of(task, window.rows))

    return list(ordered_map(judge_window, windows, threads))


@dataclass
class Episode:
    harmed: list[int]  # positions in the timeline
    drops: list[WindowDrop]  # the worst of each of those
    end: int | None = None  # the first window that shows it to be over

    @property
    def worst(self) -> WindowDrop:
        """What labels show counts before any estimate."""
        return max(self.drops, key=lambda worst: (worst.basis == "labels", worst.drop.gap.low))

    def leaves_open(self, position: int) -> bool:
        """Whether this window lies within it, and shows neither harm nor its end."""
        is_within = self.harmed[0] <= position and (self.end is None or position < self.end)
        return is_within and position not in self.harmed


def find_episodes(timeline: list[JudgedWindow], classes: list[str]) -> list[Episode]:
    """Harm goes on until a window shows otherwise, by its labels or because the shift has gone.

    A window that only lacks evidence ends nothing.
    """
    episodes: list[Episode] = []
    current = None
    for position, judged in enumerate(timeline):
        verdict = judged.verdict
        if verdict.state == "harmed" and verdict.worst:
            if current is None:
                current = Episode([], [])
                episodes.append(current)
            current.harmed.append(position)
            current.drops.append(verdict.worst)
        elif current:
            since = timeline[current.harmed[-1] + 1 : position + 1]
            is_mended = verdict.is_well and _labels_show_recovery(current, since, classes)
            if is_mended or _shift_has_gone(current, timeline, verdict):
                current.end = position
                current = None
    return episodes


def _labels_show_recovery(episode: Episode, since: list[JudgedWindow], classes: list[str]) -> bool:
    """Whether the labels since the harm show the very measure that was harmed to be better.

    A window with no sample of the harmed class shows nothing.
    """
    columns = zip(*(judged.labels for judged in since), strict=True)
    labels = Labels(*map(np.concatenate, columns))
    return labels.are_better_than(episode.drops[-1].drop, classes)


def _shift_has_gone(episode: Episode, timeline: list[JudgedWindow], now: WindowVerdict) -> bool:
    """Whether the shift that came with the harm has, and no label says that the harm stays."""
    if now.state == "undecided":
        return False
    if now.worst and now.worst.basis == "labels" and now.worst.drop.gap.low > 0 and not now.is_well:
        return False
    harmed = (timeline[position].verdict for position in episode.harmed)
    smallest_shift = min(verdict.shift_size if verdict.shifted else 0 for verdict in harmed)
    if now.shift_size < smallest_shift * (0.5 if now.shifted else 0.8):
        return True
    last = episode.drops[-1]
    gap_now = now.worst.drop.gap.value if now.worst else 0
    return last.basis == "estimate" and now.shifted and gap_now < last.drop.gap.value / 3
