"""The internal functions of the stages on natural causes, as their trials call them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.data.samples import Samples
from faultline.models.hub import DINO_REPOSITORY, WEIGHTS_FILE, fetch
from faultline.models.inference import Predict
from faultline.models.patch_features import PatchEncoder
from faultline.models.predictions import Predictions
from faultline.stages.confounding.attributes import assess_subgroups
from faultline.stages.confounding.features import assess_features, permute_columns
from faultline.stages.confounding.questions import class_questions
from faultline.stages.leakage.alignment import altered_copies, thumbnail
from faultline.stages.probes import overlays
from faultline.stages.probes.definitions import NamedProbe, read_probe_file
from faultline.stages.probes.edits import Editor
from faultline.stages.probes.experiment import Original, filled_templates, run_probe
from faultline.stages.probes.outcome import assess
from faultline.stages.probes.plan import BUILTIN_FILE
from faultline.stages.probes.stage import Probes
from faultline.stages.shortcuts.backgrounds import try_backgrounds
from faultline.stages.shortcuts.experiment import Experimenter
from faultline.stages.shortcuts.objects import find_objects
from faultline.stages.shortcuts.stage import Shortcuts
from faultline.stages.training_mix.jobs import compare_mix
from faultline.stages.training_mix.stage import UNDERREPRESENTED
from studies.common.models import Classifier, Sample

# Backgrounds


def relies_on_background(model: Classifier, images: list[Array], masks: list[Array] | None) -> bool:
    """With no `masks`, DINOv2 finds the objects."""

    def find_masks(indices: Array, pixels: list[Array]) -> list[Array | None]:
        if masks:
            return [masks[index] for index in indices]
        features = np.array(list(map(_patch_encoder(), pixels)))
        return [*find_objects(features, pixels[0].shape[:2])]

    y_pred = model.predict(images)
    by_class = [np.flatnonzero(y_pred == label) for label in np.unique(y_pred)]
    experimenter = Experimenter(images.__getitem__, model, np.random.default_rng(0))
    trials = try_backgrounds(experimenter, by_class, y_pred, find_masks, Shortcuts().calls // 2)
    return any(trial.outcome.verdict == "used" for trial in trials)


@cache
def _patch_encoder() -> PatchEncoder:
    return PatchEncoder(Path(str(fetch(f"{DINO_REPOSITORY}/{WEIGHTS_FILE}"))))


# Confounding, leaks and the training data


def _is_serious(severity: str | None) -> bool:
    return severity in ("high", "medium")


def is_confounded(predictions: Predictions, attribute: str, values: Array) -> bool:
    samples = replace(predictions.samples, subgroups={attribute: list(map(str, values))})
    rows = assess_subgroups("", replace(predictions, samples=samples))
    return any(_is_serious(row.severity) for row in rows)


def leaking_columns(
    predictions: Predictions, features: pd.DataFrame, predict: Predict | None
) -> list[str]:
    """Without `predict`, the predictions count as a log."""
    questions = list(class_questions(predictions, np.arange(len(features))))
    permutations = {}
    if predict:
        rows = features.to_dict("records")
        rng = np.random.default_rng(0)
        permutations = dict(permute_columns(rows, predictions.truth, predictions.ids, predict, rng))
    reliances = assess_features("", features, questions, permutations)
    return [row.column for row in reliances if _is_serious(row.severity)]


def find_copies(images: Sequence[Array], training_images: Sequence[Array]) -> dict[int, int]:
    """For each image that is an altered copy, its original's position."""
    new, old = (np.array([thumbnail(x) for x in each]) for each in (images, training_images))
    return {copy.position: copy.other_position for copy in altered_copies(new, old)}


def underrepresented_classes(predictions: Predictions, y_train: Array) -> list[int]:
    training = Samples("", list(range(len(y_train))), [""] * len(y_train))
    return [
        int(row.class_)
        for row in compare_mix("", training, y_train, predictions)
        if _is_serious(UNDERREPRESENTED.grade(row.gap.value, row.gap.low))
    ]


# Probes


def fails_probe(name: str, predict: Predict, samples: Sequence[Sample], seed: int) -> bool:
    """For a built-in probe. One with templates needs no `samples`."""
    file = read_probe_file(BUILTIN_FILE)
    probe = file.probes[name]
    editor = Editor(file.words, {}, np.random.default_rng(seed))
    originals: Iterable[Original] = filled_templates(probe, editor) if probe.templates else []
    if samples:
        originals = map(Original, samples, range(len(samples)), predict(samples)[0])
    cases = run_probe(probe, 0, originals, editor, predict, Probes().calls // 5)
    return assess(NamedProbe(name=name, probe=probe), cases, ["0", "1"]).verdict == "failed"


def probe_words(name: str) -> list[str]:
    return read_probe_file(BUILTIN_FILE).words[name]


def with_writing(image: Array, rng: np.random.Generator, *, is_blotted: bool = False) -> Array:
    ink = overlays.random_writing("chinese", image.shape, rng)
    return overlays.overlay(image, overlays.blotted(ink) if is_blotted else ink)
