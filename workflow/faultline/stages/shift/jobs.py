"""The shift stage's jobs. The reference comes first in every list of files."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np
from pydantic import TypeAdapter

from faultline.arrays import Array
from faultline.auditing.tables import TableFile, stacked
from faultline.data.cells import unify_spellings
from faultline.data.features import FEATURES_JSON
from faultline.data.samples import Samples, load_samples
from faultline.data.stored_embeddings import check_dimensions
from faultline.errors import FaultlineError
from faultline.models.decision import Decision
from faultline.parallel import ordered_map
from faultline.stages.shift.attribution import (
    SubgroupShares,
    class_mix,
    project,
    subgroup_shares,
    top_with_every_subgroup,
    witness,
)
from faultline.stages.shift.columns import moved_columns
from faultline.stages.shift.comparison import Comparison, ShiftResult
from faultline.stages.shift.config import Shift
from faultline.stages.shift.perturbation import perturbation_test
from faultline.stages.shift.subsample import subsample_test
from faultline.stages.shift.tables import ResultRows, ShiftTest, decide, result_rows, summary_table
from faultline.stats.intervals import Estimate
from faultline.stats.sampling import derive_seed, split_clean_and_perturbed
from faultline.user_code import short_name

_MIN_LABELS = 20  # in the reference, to estimate a mix of its classes
_N_SAMPLES_LISTED = 100
_RESULT_JSON = TypeAdapter(ResultRows)


def _groups(samples: Samples) -> Array | None:
    return samples.id_codes() if samples.ids else None


def _classes(reference: Samples, naming: Decision | None) -> tuple[Array, list[str]]:
    """Each row's class or −1, and their names. Without `naming`, the labels give the classes."""
    if naming:
        return naming.truth(reference), naming.classes
    labels = unify_spellings(reference.labels or [""] * len(reference))
    names, codes = np.unique(["", *labels], return_inverse=True)  # so that blank has the code 0
    return codes[1:] - 1, names[1:].tolist()


@contextmanager
def _naming_in_errors(candidate: str) -> Iterator[None]:
    try:
        yield
    except FaultlineError as error:
        raise FaultlineError(f"The shift test on {candidate!r}: {error}") from error


def _run_test(
    test: str,
    distance: str,
    settings: Shift,
    x: Array,
    y: Array,
    ids: tuple[Array | None, Array | None],
    labels: Array | None,
    seed: int,
) -> ShiftResult:
    x_ids, y_ids = ids
    shared = settings.model_dump(
        include={"calibration", "level", "subsample", "repeats", "permutations"}
    )
    if test == "subsample":
        return subsample_test(
            x, y, distance, seed, x_ids=x_ids, y_ids=y_ids, pairs=settings.pairs, **shared
        )
    return perturbation_test(
        x,
        y,
        distance,
        seed,
        x_ids=x_ids,
        y_ids=y_ids,
        criterion=settings.criterion,
        threshold=settings.threshold,
        labels=labels,
        **shared,
    )


def run_shift_test(
    candidate: str,
    test: str,
    distance: str,
    settings: Shift,
    permutations: int,
    naming: Decision | None,
    seed: int,
    embeddings: tuple[Path, Path],
    samples: tuple[Path, Path],
    result: Path,
) -> None:
    x, y = (np.load(path, mmap_mode="r") for path in embeddings)
    x_samples, y_samples = map(load_samples, samples)
    check_dimensions(x_samples, y_samples)
    ids = _groups(x_samples), _groups(y_samples)
    labels = _classes(x_samples, naming)[0] if settings.criterion == "accuracy" else None
    settings = settings.model_copy(update={"permutations": permutations})
    shift_test = ShiftTest(candidate, test, short_name(distance), settings.calibration)
    # One seed for all of a candidate's tests, so that they agree on its effect size.
    candidate_seed = derive_seed(seed, "shift", candidate)
    started = time.perf_counter()
    with _naming_in_errors(candidate):
        outcome = _run_test(test, distance, settings, x, y, ids, labels, candidate_seed)
    rows = replace(result_rows(shift_test, outcome), seconds=time.perf_counter() - started)
    result.write_bytes(_RESULT_JSON.dump_json(rows))


def collect_shift_tests(
    level: float,
    results: list[Path],
    tests: TableFile,
    distances: TableFile,
    noise: TableFile,
    verdicts: TableFile,
) -> None:
    outcomes = [_RESULT_JSON.validate_json(path.read_bytes()) for path in results]
    summaries = summary_table(outcomes)
    tests.write(summaries)
    verdicts.write(decide(summaries, level, summaries["distance"].nunique()))
    distances.write(row for outcome in outcomes for row in outcome.distances)
    noise.write(row for outcome in outcomes for row in outcome.noise)


def project_embeddings(
    candidates: list[str], seed: int, embeddings: list[Path], samples: list[Path], table: TableFile
) -> None:
    x, *candidate_embeddings = (np.load(path, mmap_mode="r") for path in embeddings)
    x_rows, *candidate_rows = (np.array(load_samples(path).rows) for path in samples)
    maps = {}
    for name, y, y_rows in zip(candidates, candidate_embeddings, candidate_rows, strict=True):
        with _naming_in_errors(name):
            maps[name] = project(x, y, x_rows, y_rows, seed)
    table.write(stacked(maps, "candidate"))


@dataclass(frozen=True)
class SubgroupRow:
    candidate: str
    shares: SubgroupShares


@dataclass(frozen=True)
class ContributionRow:
    candidate: str
    row: int
    contribution: float


def trace_shift(
    candidates: list[str],
    scored: list[str],
    seed: int,
    samples: list[Path],
    embeddings: list[Path],
    subgroups: TableFile,
    top_samples: TableFile,
    sizes: Path,
    ranking: Path,
) -> None:
    """`sizes` serves the estimate, and `ranking` the report."""
    reference, *candidate_samples = map(load_samples, samples)
    x, *candidate_embeddings = (np.load(path, mmap_mode="r") for path in embeddings)
    subgroup_rows = []
    sample_rows = []
    rankings = {}
    effect_sizes = {}
    for name, candidate, y in zip(candidates, candidate_samples, candidate_embeddings, strict=True):
        candidate_seed = derive_seed(seed, "shift", name)
        indices, contributions = witness(x, y, np.random.default_rng(candidate_seed))
        for shares in subgroup_shares(reference, candidate, indices, contributions):
            subgroup_rows.append(SubgroupRow(name, shares))
        order = np.argsort(-contributions, kind="stable")
        for top in order[:_N_SAMPLES_LISTED]:
            row = candidate.rows[indices[top]]
            sample_rows.append(ContributionRow(name, row, contributions[top]))
        shown = top_with_every_subgroup(candidate, indices[order], _N_SAMPLES_LISTED)
        rankings[name] = [candidate.rows[index] for index in shown]
        if name in scored:
            ids = _groups(reference), _groups(candidate)
            comparison = Comparison(x, y, ids, subsample=500, seed=candidate_seed)
            effect_sizes[name] = comparison.effect.value
    subgroups.write(subgroup_rows)
    top_samples.write(sample_rows)
    ranking.write_text(json.dumps(rankings))
    sizes.write_text(json.dumps(effect_sizes))


@dataclass(frozen=True)
class ClassMixRow:
    candidate: str
    class_: str
    reference_share: float
    candidate_share: float
    remaining: Estimate
    explained: bool


def estimate_class_mix(
    candidates: list[str],
    naming: Decision | None,
    seed: int,
    samples: list[Path],
    embeddings: list[Path],
    table: TableFile,
) -> None:
    reference = load_samples(samples[0])
    codes, class_names = _classes(reference, naming)
    labelled = np.flatnonzero(codes >= 0)
    y_true = codes[labelled]
    if len(labelled) < _MIN_LABELS or not np.ptp(y_true):
        table.write([])
        return
    x, *candidate_embeddings = (np.load(path, mmap_mode="r") for path in embeddings)
    if len(labelled) < len(x):  # otherwise it stays on disk
        x = x[labelled]
    x_ids = reference.id_codes()[labelled] if reference.ids else None
    priors = np.bincount(y_true) / len(y_true)
    rows = []
    for name, path, y in zip(candidates, samples[1:], candidate_embeddings, strict=True):
        ids = x_ids, _groups(load_samples(path))
        mix = class_mix(x, y_true, y, ids, derive_seed(seed, "class mix", name))
        rows += [
            ClassMixRow(name, class_names[code], priors[code], share, mix.remaining, mix.explained)
            for code, share in zip(mix.classes, mix.shares, strict=True)
        ]
    table.write(rows)


def compare_columns(
    candidates: list[str], seed: int, features: list[Path], samples: list[Path], table: TableFile
) -> None:
    reference, *others = (FEATURES_JSON.validate_json(path.read_bytes()) for path in features)
    reference_ids, *other_ids = (load_samples(path).id_codes() for path in samples)
    tables = {}
    for name, candidate, ids in zip(candidates, others, other_ids, strict=True):
        rng = np.random.default_rng(derive_seed(seed, "columns", name))
        tables[name] = moved_columns(reference, candidate, (reference_ids, ids), rng)
    table.write(stacked(tables, "candidate")[table.names])


class Detection(TypedDict):
    """An entry of the JSON file that the robustness stage reads."""

    noticed: bool | None
    test: str
    compared: int  # the number of perturbed samples
    effect_size: NotRequired[float]
    distance: NotRequired[str]  # the first that noticed


def run_on_perturbed(
    shift: Shift,
    decision: Decision,
    perturbations: list[str],
    severities: list[int],
    seed: int,
    samples: Path,
    reference: Path,
    chosen: Path,
    embeddings: list[Path],
    verdicts: Path,
    threads: int,
) -> None:
    """Would the shift tests have noticed each set that the robustness stage perturbed?

    `embeddings` has files (samples, sets, dimensions), with NaN for what was not run, and `chosen`
    has those samples' positions in the reference.
    """
    reference_samples = load_samples(samples)
    groups = reference_samples.id_codes()
    positions = np.load(chosen)
    clean = np.load(reference, mmap_mode="r")
    conditions = list(product(perturbations, severities))
    perturbed_sets = [
        points for path in embeddings for points in np.load(path, mmap_mode="r").swapaxes(0, 1)
    ]
    # The perturbation test asks for more than the subsample test, so it would add no alarm.
    test = "subsample" if "subsample" in shift.tests else "perturbation"
    if test == "subsample" and shift.calibration == "permutation":
        # These serve only the Fit Score and the figures.
        shift = shift.model_copy(update={"repeats": 1, "pairs": 2})
    needs_labels = test == "perturbation" and shift.criterion == "accuracy"

    def detect(index: int) -> Detection:
        set_seed = derive_seed(seed, *conditions[index])
        perturbed = perturbed_sets[index]
        ran = np.flatnonzero(~np.isnan(perturbed[:, 0]))
        rng = np.random.default_rng(set_seed)
        in_x, in_y = split_clean_and_perturbed(groups, positions[ran], rng)
        detection = Detection(noticed=None, test=test, compared=int(in_y.sum()))
        if not (in_x.any() and in_y.any()):
            return detection
        x = clean[in_x]
        y = perturbed[ran[in_y]]
        ids = (
            (groups[in_x], groups[positions[ran]][in_y]) if reference_samples.ids else (None, None)
        )
        labels = decision.truth(reference_samples)[in_x] if needs_labels else None
        for name, distance in shift.distances_by_name().items():
            shift_test = ShiftTest("", test, name, shift.calibration)
            result = _run_test(test, distance, shift, x, y, ids, labels, set_seed)
            summary = summary_table([result_rows(shift_test, result)])
            verdict = decide(summary, shift.level, len(shift.distances))["verdict"].item()
            detection["noticed"] = None if verdict == "undecided" else verdict == "shifted"
            detection["effect_size"] = result.effect_size.value
            if detection["noticed"]:
                detection["distance"] = name
                break
        return detection

    verdicts.write_text(json.dumps(list(ordered_map(detect, range(len(conditions)), threads))))
