"""Guesses that the labels can settle. One replaces the default only if it is clearly better."""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

from faultline.arrays import Array
from faultline.cli.init.draft import Draft
from faultline.cli.init.inputs import PIXEL_RANGE, readable_subset
from faultline.config.inputs import PixelRange
from faultline.data.kinds import IMAGES
from faultline.data.pixels import USUAL_RANGES, PixelRangeError
from faultline.data.samples import Samples
from faultline.models.audio_input import AudioInput
from faultline.models.decision import Decision
from faultline.models.describe import describe
from faultline.models.image_input import ImageInput, require_images
from faultline.models.inference import extract
from faultline.models.spec import ModelSpec
from faultline.parallel import THREADS
from faultline.stages.performance.conventions import CONFIGURED
from faultline.stages.performance.preprocessing import (
    Trial,
    rank_conventions,
    recommend_convention,
)

_N_TRIED = 200
_MIN_PHOTO_SIDE = 96
_MIN_COLOURFULNESS = 1  # in pixel values. A grey image that was saved in colour has none
_MIN_TO_BALANCE = 10  # samples of the rarer class
_USUAL_RATES = (16_000, 8000, 22_050, 32_000, 44_100)
_SCALING_KEYS = {"channels", "divide_by", "mean", "std"}
_REVERSED_NOTE = "a guess, in the order that fits the labels. Confirm it."


def try_on_labels(draft: Draft, spec: ModelSpec, samples: Samples, *, order_guessed: bool) -> None:
    """Try other pixel ranges, preprocessing, sampling rates, and the classes in reverse."""
    model = draft.checked_model()
    classes = draft.model["classes"]
    threshold = model.threshold if isinstance(model.threshold, float) else 0.5
    tasks = Decision(classes, threshold, model.multi_label).tasks()
    # Of a multi-label model's classes, the commonest says most.
    task = max(tasks, key=lambda task: _rarer_class_count(task.truth(samples)))
    y_true = task.truth(samples)
    if not (y_true >= 0).any():
        return
    samples = readable_subset(samples.take(_balanced_indices(y_true)), _N_TRIED)
    may_reverse = order_guessed and len(classes) == 2 and not model.multi_label
    reversed_task = replace(task, outputs=classes[::-1]) if may_reverse else None
    user_scaling = _SCALING_KEYS.intersection(draft.user_model.get("preprocess", {}))
    is_scaling_known = user_scaling or "Preprocessing" in draft.notes

    if PIXEL_RANGE in draft.notes:
        spec = _try_pixel_ranges(draft, spec, task, samples)
    if isinstance(spec.input, ImageInput) and not is_scaling_known:
        _try_conventions(draft, spec, task, reversed_task, samples)
    elif "Rate" in draft.notes:
        _try_rates(draft, spec, task, samples)
    elif reversed_task:
        in_reverse = _is_correct(spec, reversed_task, samples)
        if _is_clearly_better(in_reverse, _is_correct(spec, task, samples)):
            draft.reverse_classes(_REVERSED_NOTE)


def seconds_per_call(spec: ModelSpec, samples: Samples) -> float:
    batches = extract(spec, readable_subset(samples, 16), THREADS)
    started = time.perf_counter()
    n_calls = sum(len(scores) for scores, _ in batches)
    return (time.perf_counter() - started) / n_calls


def are_colour_photos(spec: ModelSpec, samples: Samples) -> bool:
    """Whether the images are large and colourful enough for models that know everyday photos."""
    if not isinstance(spec.input, ImageInput) or min(spec.input.size) < _MIN_PHOTO_SIDE:
        return False
    some = readable_subset(samples, 16)
    images = (spec.input.load_sample(some, index) for index in range(len(some)))
    colourfulness = [IMAGES.measure(image).get("colourfulness", 0) for image in images]
    return bool(np.median(colourfulness) >= _MIN_COLOURFULNESS)


def _rarer_class_count(y_true: Array) -> int:
    return min(int((y_true == 0).sum()), int((y_true == 1).sum()))


def _balanced_indices(y_true: Array) -> list[int]:
    """Equally many of two classes, or always predicting the commoner one would look best."""
    counts = np.bincount(y_true[y_true >= 0])
    if len(counts) != 2 or counts.min() < _MIN_TO_BALANCE:
        return np.flatnonzero(y_true >= 0).tolist()
    rng = np.random.default_rng(0)
    shuffled = [rng.permutation(np.flatnonzero(y_true == label)) for label in (0, 1)]
    return np.concatenate([indices[: counts.min()] for indices in shuffled]).tolist()


def _is_correct(spec: ModelSpec, task: Decision, samples: Samples) -> Array:
    """Whether the model is right, for each labelled sample."""
    scores = np.vstack([batch for batch, _ in extract(spec, samples, THREADS)])
    y_true = task.truth(samples)
    y_pred = task.logits(scores, spec.scores).argmax(axis=1)
    return (y_pred == y_true)[y_true >= 0]


def _is_clearly_better(correct: Array, baseline_correct: Array) -> bool:
    """By a one-sided exact McNemar test at 1%."""
    wins = int((correct & ~baseline_correct).sum())
    losses = int((baseline_correct & ~correct).sum())
    return wins > losses and binomtest(wins, wins + losses, alternative="greater").pvalue < 0.01


def _try_conventions(
    draft: Draft, spec: ModelSpec, task: Decision, reversed_task: Decision | None, samples: Samples
) -> None:
    image_input = require_images(spec.input)
    trials = rank_conventions(spec, image_input, task, samples, THREADS)
    if reversed_task and trials[0].accuracy < 0.8:
        in_reverse = rank_conventions(spec, image_input, reversed_task, samples, THREADS)
        accuracy_to_beat = max(0.7, trials[0].accuracy + 0.1)
        if in_reverse[0].beats(trials[0]) and in_reverse[0].accuracy > accuracy_to_beat:
            trials = in_reverse
            draft.reverse_classes(_REVERSED_NOTE)
    _choose_convention(draft, trials)


def _choose_convention(draft: Draft, trials: list[Trial]) -> None:
    best = trials[0]
    default = next(trial for trial in trials if trial.name == CONFIGURED)
    if recommend_convention(trials):
        draft.model["preprocess"] = draft.model.get("preprocess", {}) | best.settings()
        note = f"{best.name} is {best.accuracy:.1%} right, and the default {default.accuracy:.1%}."
    else:
        note = (
            f"the default is {default.accuracy:.1%} right, and nothing else clearly works better."
        )
        tied = [trial for trial in trials if trial is not default and not default.beats(trial)]
        if tied:
            note += f" These labels cannot tell it from {tied[0].name}, so confirm it."
    if not default.input.crop:
        note += " No crop was tried."
    draft.notes["Preprocessing"] = note


def _try_pixel_ranges(draft: Draft, spec: ModelSpec, task: Decision, samples: Samples) -> ModelSpec:
    """Returns the model with the range that is kept."""
    image_input = require_images(spec.input)

    def with_range(pixel_range: PixelRange) -> ModelSpec:
        return replace(spec, input=replace(image_input, pixel_range=pixel_range))

    baseline = _is_correct(spec, task, samples)
    pixel_ranges: list[PixelRange] = [*USUAL_RANGES, "per_image"]
    correct: dict[PixelRange, Array] = {}
    for pixel_range in pixel_ranges:
        if pixel_range != image_input.pixel_range:
            with suppress(PixelRangeError):  # some values lie outside it
                correct[pixel_range] = _is_correct(with_range(pixel_range), task, samples)
    best = max(correct, key=lambda pixel_range: correct[pixel_range].mean(), default=None)
    if not best or not _is_clearly_better(correct[best], baseline):
        return spec
    draft.model["preprocess"]["pixel_range"] = best
    as_yaml = best if isinstance(best, str) else list(best)
    draft.notes[PIXEL_RANGE] = (
        f"`pixel_range: {as_yaml}` is {correct[best].mean():.1%} right, and clearly beats the "
        f"{baseline.mean():.1%} of the narrowest range that holds the images' values. Confirm it."
    )
    return with_range(best)


def _try_rates(draft: Draft, spec: ModelSpec, task: Decision, samples: Samples) -> None:
    wiring = draft.checked_model().wiring()
    assert isinstance(spec.input, AudioInput) and wiring.audio
    baseline = _is_correct(spec, task, samples)
    if wiring.audio.seconds:
        return
    correct = {}
    for rate in _USUAL_RATES:
        if rate != spec.input.rate:
            audio = wiring.audio.model_copy(update={"rate": rate})
            resampling = describe(Path(spec.path), wiring.model_copy(update={"audio": audio}))
            correct[rate] = _is_correct(resampling, task, samples)
    best = max(correct, key=lambda rate: correct[rate].mean())
    if _is_clearly_better(correct[best], baseline):
        draft.model["audio"]["rate"] = best
        draft.notes["Rate"] = (
            f"{best} a second is {correct[best].mean():.1%} right, and clearly beats the "
            f"{baseline.mean():.1%} at the files' own."
        )
