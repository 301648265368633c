"""The job that tests each window, and the rows of the monitor's tables."""

import json
import threading
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import cache, partial
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from faultline.arrays import Array
from faultline.auditing.tables import TableFile
from faultline.auditing.traits import describe_differences, sample_traits
from faultline.data.kinds import TEXTS, kind_of_dataset
from faultline.digests import text_digest, write_whole
from faultline.models.predictions import PredictionFiles, Predictions
from faultline.models.spec import load_spec
from faultline.stages.monitor.signals import fit_encoder
from faultline.stages.monitor.stage import Monitor
from faultline.stages.monitor.states import (
    HarmDetector,
    Labels,
    Recovery,
    State,
    WindowDrop,
    WindowSigns,
    WindowVerdict,
    measure_recovery,
)
from faultline.stages.monitor.timeline import (
    Embed,
    Episode,
    JudgedWindow,
    cut_windows,
    digest_arrays,
    find_episodes,
    judge_windows,
    outputs_of,
)
from faultline.stages.monitor.weak_groups import FoundGroup, WeakGroup, find_weak_group
from faultline.stats.estimation.estimator import ModelOutputs
from faultline.stats.sampling import subsample

_MAX_DESCRIBED = 20_000
_SAME_INPUTS = (
    "The samples and the model's scores look as before, so the labels probably came to mean "
    "something else."
)
_MEMO = TypeAdapter(dict[str, WindowVerdict])


@dataclass(frozen=True, kw_only=True)
class WindowRow:
    candidate: str
    start: str
    first_row: int
    n: int
    state: State
    pooled: int
    labelled: int
    shifted: bool
    shift_size: float
    estimate: float | None
    accuracy: float
    worst: WindowDrop | None
    signs: WindowSigns


@dataclass(frozen=True, kw_only=True)
class EpisodeRow:
    candidate: str
    onset: str
    end: str
    ongoing: bool
    windows: int
    worst: WindowDrop
    changed: str


@dataclass(frozen=True)
class WeakGroupRow:
    candidate: str
    onset: str
    class_: str
    measure: str
    group: WeakGroup


@dataclass(frozen=True)
class RecoveryRow:
    candidate: str
    since: str
    recovery: Recovery


@dataclass(frozen=True)
class WeakErrorRow:
    candidate: str
    onset: str
    row: int  # of the reference


@dataclass(frozen=True)
class _Dataset:
    name: str
    task: Predictions
    embeddings: Array  # empty for a log's features
    traits: Callable[[], pd.DataFrame]  # measured on first use, since that may read every file


def watch_windows(
    prediction_files: PredictionFiles,
    settings: Monitor,
    columns: list[str],
    memo: Path,
    code: str,
    embeddings: list[Path],
    features: list[Path],
    windows_table: TableFile,
    episodes_table: TableFile,
    recovery_table: TableFile,
    weak_groups_table: TableFile,
    weak_errors_table: TableFile,
    threads: int,
) -> None:
    """The reference comes first. `columns` are the features that stand in for embeddings, if any.

    `memo` keeps each window's verdict between runs, for as long as this `code` is the same.
    """
    datasets = _load_datasets(prediction_files, embeddings, features, threads)
    reference = next(datasets)
    encode = fit_encoder(reference.traits()[columns]) if columns else None
    x = encode(reference.traits()[columns]) if encode else reference.embeddings

    def embedder(dataset: _Dataset) -> Embed:
        if encode is None:
            return dataset.embeddings.__getitem__
        table = dataset.traits()[columns]
        return lambda rows: encode(table.iloc[rows])

    @cache
    def detector() -> HarmDetector:  # not fitted where every window is in the memo
        return HarmDetector(reference.task, x, settings.tolerance, features=bool(columns))

    fitting = threading.Lock()

    def judge(outputs: ModelOutputs, labels: Labels) -> WindowVerdict:
        with fitting:
            fitted = detector()
        return fitted.judge(outputs, labels)

    content = digest_arrays(reference.task.logits, reference.task.truth, reference.task.ids, x)
    memo_key = text_digest([code, settings.tolerance, reference.task.classes, content])
    stored = json.loads(memo.read_bytes()) if memo.is_file() else {}
    verdicts = _MEMO.validate_python(stored.get(memo_key, {}))
    tested_before = set(verdicts)

    in_use: dict[str, object] = {}
    windows: list[WindowRow] = []
    harms = []
    recoveries = []
    weak_groups: list[WeakGroupRow] = []
    weak_errors: list[WeakErrorRow] = []
    for candidate in datasets:
        task = candidate.task
        embed = embedder(candidate)
        cut = cut_windows(task.samples, settings.every)
        timeline = judge_windows(task, embed, cut, judge, verdicts, threads)
        in_use |= {judged.key: asdict(judged.verdict) for judged in timeline}
        episodes = find_episodes(timeline, task.classes)
        windows += window_rows(candidate.name, task, timeline, episodes)
        for episode in episodes:
            harmed = [timeline[position] for position in episode.harmed]
            changed = _describe_change(reference, candidate, harmed)
            harms.append(episode_row(candidate.name, timeline, episode, changed))
            if found := _weak_group(reference, candidate, harmed, episode.worst):
                onset = harmed[0].window.start
                drop = episode.worst.drop
                weak_groups.append(
                    WeakGroupRow(candidate.name, onset, drop.class_, drop.measure, found.group)
                )
                reference_rows = reference.task.samples.rows
                weak_errors += [
                    WeakErrorRow(candidate.name, onset, reference_rows[i]) for i in found.errors
                ]
        if episodes and episodes[-1].end is not None:
            since = cut[episodes[-1].end :]
            rows = np.concatenate([window.rows for window in since])
            sampled = subsample(rows, _MAX_DESCRIBED, np.random.default_rng(0))
            recovery = measure_recovery(detector(), task, rows, outputs_of(task, embed, sampled))
            recoveries.append(RecoveryRow(candidate.name, since[0].start, recovery))

    print(f"Tested {len(in_use.keys() - tested_before):,} of {len(windows):,} windows.")
    write_whole(json.dumps({memo_key: in_use}).encode(), memo)
    windows_table.write(windows)
    episodes_table.write(harms)
    recovery_table.write(recoveries)
    weak_groups_table.write(weak_groups)
    weak_errors_table.write(weak_errors)


def _load_datasets(
    prediction_files: PredictionFiles, embeddings: list[Path], features: list[Path], threads: int
) -> Iterator[_Dataset]:
    model_input = load_spec(prediction_files.spec).input if prediction_files.spec else None
    for (name, tasks), embeddings_file, features_file in zip_longest(
        prediction_files.items(), embeddings, features
    ):
        traits = partial(sample_traits, tasks[0].samples, model_input, features_file, threads)
        vectors = np.load(embeddings_file, mmap_mode="r") if embeddings_file else np.empty(0)
        yield _Dataset(name, tasks[0], vectors, cache(traits))


def window_rows(
    candidate: str, task: Predictions, timeline: list[JudgedWindow], episodes: list[Episode]
) -> Iterator[WindowRow]:
    for position, judged in enumerate(timeline):
        verdict = judged.verdict
        hits = judged.labels.y_true == judged.labels.y_pred
        is_open = any(episode.leaves_open(position) for episode in episodes)
        yield WindowRow(
            candidate=candidate,
            start=judged.window.start,
            first_row=task.samples.rows[judged.window.rows[0]],
            n=len(judged.window.rows),
            state="undecided" if is_open else verdict.state,
            pooled=len(judged.window.pooled),
            labelled=len(hits),
            shifted=verdict.shifted,
            shift_size=verdict.shift_size,
            estimate=verdict.estimate,
            accuracy=hits.mean() if len(hits) else np.nan,
            worst=verdict.worst,
            signs=verdict.signs,
        )


def episode_row(
    candidate: str, timeline: list[JudgedWindow], episode: Episode, changed: str
) -> EpisodeRow:
    return EpisodeRow(
        candidate=candidate,
        onset=timeline[episode.harmed[0]].window.start,
        end="" if episode.end is None else timeline[episode.end].window.start,
        ongoing=episode.end is None,
        windows=len(episode.harmed),
        worst=episode.worst,
        changed=changed,
    )


def _weak_group(
    reference: _Dataset, candidate: _Dataset, harmed: list[JudgedWindow], worst: WindowDrop
) -> FoundGroup | None:
    task = reference.task
    name = worst.drop.class_
    in_class = task.truth == task.classes.index(name) if name else task.truth >= 0
    rows = np.concatenate([judged.window.rows for judged in harmed])
    return find_weak_group(task, reference.traits(), candidate.traits().iloc[rows], in_class)


def _describe_change(reference: _Dataset, candidate: _Dataset, harmed: list[JudgedWindow]) -> str:
    """How the samples and the predictions of the harmed windows differ from the reference's."""
    rng = np.random.default_rng(0)
    reference_rows = subsample(np.arange(len(reference.task.ids)), _MAX_DESCRIBED, rng)
    rows = subsample(np.concatenate([judged.window.rows for judged in harmed]), _MAX_DESCRIBED, rng)
    texts = None
    if kind_of_dataset(candidate.task.samples) is TEXTS:
        texts = (
            [candidate.task.samples.sources[index] for index in rows],
            [reference.task.samples.sources[index] for index in reference_rows],
        )
    phrases = describe_differences(
        candidate.traits().iloc[rows], reference.traits().iloc[reference_rows], texts
    )
    sentences = [f"The samples are {', and '.join(phrases)}."] if phrases else []

    classes = reference.task.classes
    shares = np.bincount(candidate.task.predicted[rows], minlength=len(classes)) / len(rows)
    reference_counts = np.bincount(reference.task.predicted, minlength=len(classes))
    reference_shares = reference_counts / len(reference.task.ids)
    code = int(np.argmax(shares - reference_shares))
    if shares[code] - reference_shares[code] >= 0.05:
        sentences.append(
            f"The model calls {shares[code]:.0%} of them “{classes[code]}”, against "
            f"{reference_shares[code]:.0%} in the reference."
        )
    if not sentences and not any(judged.verdict.shifted for judged in harmed):
        return _SAME_INPUTS
    return " ".join(sentences)
