"""Guesses that the labels can settle. One replaces the default only if it is clearly better."""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

from faultline.arrays import Array
from faultline.cli.check import THREADS
from faultline.cli.init.draft import Draft
from faultline.cli.init.inputs import PIXEL_RANGE, readable
from faultline.config.inputs import PixelRange
from faultline.data.pixels import USUAL_RANGES, PixelRangeError
from faultline.data.samples import Samples
from faultline.models.audio_input import AudioInput
from faultline.models.decision import Decision
from faultline.models.describe import describe
from faultline.models.image_input import ImageInput
from faultline.models.inference import extract
from faultline.models.spec import ModelSpec
from faultline.stages.performance.conventions import CONFIGURED, Trial, advice, rank_conventions

_TRIED, _ENOUGH = 200, 10
_RATES = (16_000, 8000, 22_050, 32_000, 44_100)
_SCALING = {"channels", "divide_by", "mean", "std"}


def try_on_labels(draft: Draft, spec: ModelSpec, samples: Samples, *, order_guessed: bool) -> None:
    model = draft.checked_model()
    names = draft.model["classes"]
    threshold = model.threshold if isinstance(model.threshold, float) else 0.5
    tasks = Decision(names, threshold, model.multi_label).tasks()
    # Of a multi-label model's classes, the commonest says most.
    decision = max(tasks, key=lambda t: np.bincount(t.truth(samples) + 1, minlength=3)[1:3].min())
    if not ((truth := decision.truth(samples)) >= 0).any():
        return
    tried = readable(samples.take(_balanced(truth)), _TRIED)
    turnable = order_guessed and len(names) == 2 and not model.multi_label
    turned = replace(decision, outputs=names[::-1])
    stated = _SCALING & {*draft.set_model.get("preprocess", {})} or "Preprocessing" in draft.notes
    if PIXEL_RANGE in draft.notes:
        spec = _try_pixel_ranges(draft, spec, decision, tried)
    if isinstance(spec.input, ImageInput) and not stated:
        trials = rank_conventions(spec, spec.input, decision, tried, THREADS)
        if turnable and trials[0].accuracy < 0.8:
            others = rank_conventions(spec, spec.input, turned, tried, THREADS)
            if others[0].beats(trials[0]) and others[0].accuracy > max(
                0.7, trials[0].accuracy + 0.1
            ):
                trials = others
                _turn(draft)
        _take_convention(draft, trials)
    elif "Rate" in draft.notes:
        _try_rates(draft, spec, decision, tried)
    elif turnable and _beats(_right(spec, turned, tried), _right(spec, decision, tried)):
        _turn(draft)


def _balanced(truth: Array) -> list[int]:
    """Of two classes equally many, or giving the commoner one always would look best."""
    counts = np.bincount(truth[truth >= 0])
    if len(counts) != 2 or counts.min() < _ENOUGH:
        return np.flatnonzero(truth >= 0).tolist()
    rng = np.random.default_rng(0)
    sides = (rng.permutation(np.flatnonzero(truth == own))[: counts.min()] for own in (0, 1))
    return np.concatenate(list(sides)).tolist()


def seconds_a_call(spec: ModelSpec, samples: Samples) -> float:
    some = readable(samples, 16)
    batches, started = extract(spec, some, THREADS), time.perf_counter()
    count = sum(len(scores) for scores, _ in batches)
    return (time.perf_counter() - started) / count


def _turn(draft: Draft) -> None:
    draft.model["classes"] = draft.model["classes"][::-1]
    draft.notes["Classes"] = "a guess, in the order that fits the labels. Confirm it."


def _take_convention(draft: Draft, trials: list[Trial]) -> None:
    best, usual = trials[0], next(trial for trial in trials if trial.name == CONFIGURED)
    if advice(trials):
        draft.model["preprocess"] = draft.model.get("preprocess", {}) | best.settings()
        note = f"{best.name} is {best.accuracy:.1%} right, and the default {usual.accuracy:.1%}."
    else:
        alike = [trial.name for trial in trials if trial is not usual and not usual.beats(trial)]
        note = f"the default is {usual.accuracy:.1%} right, and nothing else clearly works better."
        note += "".join(
            f" These labels cannot tell it from {one}, so confirm it." for one in alike[:1]
        )
    draft.notes["Preprocessing"] = note + " No crop was tried." * (not usual.input.crop)


def _right(spec: ModelSpec, decision: Decision, samples: Samples) -> Array:
    scores = np.vstack([own for own, _ in extract(spec, samples, THREADS)])
    truth = decision.truth(samples)
    return (decision.logits(scores, spec.scores).argmax(axis=1) == truth)[truth >= 0]


def _beats(right: Array, usual: Array) -> bool:
    wins, losses = int((right & ~usual).sum()), int((usual & ~right).sum())
    return wins > losses and binomtest(wins, wins + losses, alternative="greater").pvalue < 0.01


def _try_pixel_ranges(
    draft: Draft, spec: ModelSpec, decision: Decision, samples: Samples
) -> ModelSpec:
    form = spec.input
    assert isinstance(form, ImageInput)
    others: list[PixelRange] = [*USUAL_RANGES, "per_image"]
    guessed = _right(spec, decision, samples)
    right: dict[PixelRange, Array] = {}
    for pixel_range in (other for other in others if other != form.pixel_range):
        with suppress(PixelRangeError):  # some values lie outside it
            changed = replace(spec, input=replace(form, pixel_range=pixel_range))
            right[pixel_range] = _right(changed, decision, samples)
    best = max(right, key=lambda pixel_range: right[pixel_range].mean(), default=None)
    if not best or not _beats(right[best], guessed):
        return spec
    draft.model["preprocess"]["pixel_range"] = best
    draft.notes[PIXEL_RANGE] = (
        f"`pixel_range: {_written(best)}` is {right[best].mean():.1%} right, and clearly beats the "
        f"{guessed.mean():.1%} of the narrowest range that holds the images' values. Confirm it."
    )
    return replace(spec, input=replace(form, pixel_range=best))


def _written(pixel_range: PixelRange) -> str:
    return pixel_range if isinstance(pixel_range, str) else str(list(pixel_range))


def _try_rates(draft: Draft, spec: ModelSpec, decision: Decision, samples: Samples) -> None:
    assert isinstance(spec.input, AudioInput)
    wiring, usual, found = draft.checked_model().wiring(), _right(spec, decision, samples), {}
    assert wiring.audio
    for rate in (rate for rate in _RATES if rate != spec.input.rate and not wiring.audio.seconds):
        other = wiring.model_copy(update={"audio": wiring.audio.model_copy(update={"rate": rate})})
        found[rate] = _right(describe(Path(spec.path), other), decision, samples)
    best = max(found, key=lambda rate: found[rate].mean(), default=0)
    if best and _beats(found[best], usual):
        draft.model["audio"]["rate"] = best
        draft.notes["Rate"] = (
            f"{best} a second is {found[best].mean():.1%} right, and clearly beats the "
            f"{usual.mean():.1%} at the files' own."
        )
