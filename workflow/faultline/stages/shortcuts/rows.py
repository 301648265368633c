"""The experiments as the tables that users read."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from faultline.data.texts import split_words
from faultline.models.predictions import Predictions
from faultline.stages.shortcuts.experiment import Experiments, Trial
from faultline.stages.shortcuts.features import Feature

_ORDER = ("used", "undecided", "unused")


def in_order(trials: list[Trial]) -> list[Trial]:
    """The most used first. Features that would share a name get a number."""
    seen, named = Counter[str](), dict[int, Feature]()
    for feature in (one.feature for one in trials if id(one.feature) not in named):
        seen[feature.name] += 1
        number = f" ({seen[feature.name]})" * (seen[feature.name] > 1)
        named[id(feature)] = replace(feature, name=feature.name + number)
    return sorted(
        (replace(one, feature=named[id(one.feature)]) for one in trials),
        key=lambda one: (_ORDER.index(one.outcome.verdict), -np.nan_to_num(one.outcome.flip_rate)),
    )


def is_expected(feature: Feature, concepts: list[str]) -> bool:
    """`corner mark` covers a mark, and `lobster (red)` a red colour."""
    terms = [set(split_words(term)) for term in (feature.kind, *feature.terms)]
    return any(term and term <= set(split_words(concept)) for term in terms for concept in concepts)


def feature_rows(
    found: Experiments, task: Predictions, expected: dict[str, list[str]]
) -> Iterator[dict[str, Any]]:
    for trial in found.trials:
        name, inside = task.classes[trial.code], task.predicted[found.inspected] == trial.code
        yield {
            "feature": trial.feature.name,
            "class": name,
            "association": trial.association,
            "flip_rate": trial.outcome.flip_rate,
            "verdict": trial.outcome.verdict,
            "kind": trial.feature.kind,
            "expected": is_expected(trial.feature, expected.get(name, [])),
            "in_class": trial.has[inside].mean(),
            "elsewhere": trial.has[~inside].mean(),
        } | trial.outcome.cells()


def sample_rows(found: Experiments, task: Predictions) -> Iterator[tuple[Any, ...]]:
    for trial in found.trials:
        changed = {
            index: (change, *flips)
            for change, arm in trial.arms.items()
            for index, *flips in zip(arm.rows, arm.flipped, arm.sham_flipped, strict=True)
        }
        for index, has in sorted(zip(found.inspected, trial.has, strict=True)):
            about = trial.feature.name, task.classes[trial.code], task.samples.rows[index], has
            yield *about, *changed.get(index, ("", None, None))


def class_rows(found: Experiments, task: Predictions) -> Iterator[tuple[str, int, bool]]:
    for code, count in pd.Series(task.predicted).value_counts().items():
        yield task.classes[code], count, code in found.classes
