"""What `faultline check` does with a model file: it loads the samples, and tries the model."""

import time
from collections.abc import Iterable
from functools import partial

import numpy as np

from faultline.arrays import Array
from faultline.auditing.plan import Plan
from faultline.config.scope import Scope
from faultline.data.availability import find_unavailable
from faultline.data.kinds import ROWS, kind_of_dataset
from faultline.data.samples import Samples
from faultline.models.decision import Decision
from faultline.models.image_input import ImageInput
from faultline.models.inference import count_label_disagreements, extract
from faultline.models.outcomes import Outcomes
from faultline.models.predictions import make_predictions
from faultline.models.spec import ModelSpec
from faultline.parallel import THREADS, ordered_map
from faultline.stages.performance.preprocessing import check_convention, rank_conventions
from faultline.stages.performance.wiring import check_label_output, check_wiring

_N_SCORED = 200  # samples of each reference, for a trial of the model
_MAX_LISTED = 10  # classes


def load_all(spec: ModelSpec, samples: Samples, *, skips_unreadable: bool) -> None:
    """Load every sample as the model takes it. Rows are cheap, so the model runs on them too.

    One blank cell can stop a run, and so can an image of another depth, scale or size.
    """
    if kind_of_dataset(samples) is ROWS:
        loaded: Iterable[object] = extract(spec, samples, THREADS)
    else:
        if skips_unreadable:
            samples = _drop_unreadable(samples)
        load = partial(spec.input.load_sample, samples)
        loaded = ordered_map(load, range(len(samples)), THREADS)
    for _ in loaded:
        pass


def try_model(plan: Plan, scope: Scope, spec: ModelSpec, warnings: list[str]) -> float | None:
    """Run the model on some of the reference. Returns the seconds that one sample takes.

    Signs of a wrong set-up are added to `warnings`.
    """
    decision = plan.decision(scope.name).without_chosen_threshold()
    decision.check(spec)
    first_task, *other_tasks = decision.tasks()
    reference = plan.samples(scope.audit.reference)
    y_true = first_task.truth(reference)
    is_labelled = y_true >= 0
    is_one_labelled_task = is_labelled.any() and not other_tasks
    if is_one_labelled_task and len(first_task.classes) <= _MAX_LISTED:
        _print_label_counts(first_task, y_true)

    eligible = is_labelled if is_labelled.any() else None
    samples = _drop_unreadable(_subsample(reference, _N_SCORED, eligible))
    if not len(samples):
        return None
    batches = extract(spec, samples, THREADS)
    started = time.perf_counter()
    raw_scores = np.vstack([scores for scores, _ in batches])
    seconds = (time.perf_counter() - started) / len(samples)

    predictions = make_predictions(decision, samples, raw_scores, spec.scores)
    notes = [
        check_wiring(predictions),
        check_label_output(*count_label_disagreements(spec, decision, samples)),
    ]
    outcomes = Outcomes.of(predictions)
    is_correct = outcomes.right[outcomes.labelled]
    if len(is_correct):
        print(f"  accuracy: {is_correct.mean():.1%} on {len(is_correct)} samples")
    if is_one_labelled_task and isinstance(spec.input, ImageInput):
        trials = rank_conventions(spec, spec.input, first_task, samples, THREADS)
        ranking = "; ".join(f"{trial.name}: {trial.accuracy:.1%}" for trial in trials)
        print(f"  preprocessing, best first: {ranking}")
        notes.append(check_convention(trials))
    warnings += [f"{scope.name}: {note.text}" for note in notes if note]
    return seconds


def _subsample(samples: Samples, size: int, mask: Array | None = None) -> Samples:
    """A fixed random choice of rows, among those of `mask`, in the table's order."""
    indices = np.arange(len(samples)) if mask is None else np.flatnonzero(mask)
    chosen = np.random.default_rng(0).permutation(indices)[:size]
    return samples.take(sorted(chosen.tolist()))


def _drop_unreadable(samples: Samples) -> Samples:
    broken = find_unavailable(samples, decode=True, threads=THREADS)
    return samples.take([index for index in range(len(samples)) if index not in broken])


def print_spec(spec: ModelSpec) -> None:
    summary = spec.input_summary()
    settings = [f"{key} {value}" for key, value in summary.items() if value is not None]
    batch = f"{spec.fixed_batch} (fixed)" if spec.fixed_batch else spec.batch
    print(f"  input: {', '.join(settings)}")
    print(f"  output: {spec.output} ({spec.width} {spec.scores})")
    print(f"  embedding: {spec.embedding or 'its features'}")
    print(f"  batch: {batch}")
    print(f"  provider: {spec.provider}")


def _print_label_counts(task: Decision, y_true: Array) -> None:
    names = ["unlabelled", *task.classes]
    counts = np.bincount(y_true + 1, minlength=len(names))
    parts = [f"{name} ({count:,})" for name, count in zip(names, counts, strict=True) if count]
    print(f"  labels: {', '.join(parts)}")
