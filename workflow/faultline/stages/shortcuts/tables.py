"""The experiments as the tables and examples that users see."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from faultline.auditing.cases import Case
from faultline.auditing.interventions.flips import Verdict
from faultline.auditing.media import captioned
from faultline.auditing.tables import cells_of
from faultline.data.texts import split_words
from faultline.models.predictions import Predictions
from faultline.stages.shortcuts.experiment import Trial
from faultline.stages.shortcuts.features import Named
from faultline.stages.shortcuts.report import Example
from faultline.stages.shortcuts.search import Experiments

_VERDICT_ORDER = ("used", "undecided", "unused")


@dataclass(frozen=True, kw_only=True)
class FeatureRow:
    """Of features.csv, before the columns of flips."""

    feature: str
    class_: str
    association: float
    flip_rate: float
    verdict: Verdict
    kind: str
    expected: bool
    in_class: float
    elsewhere: float


@dataclass(frozen=True)
class SampleRow:
    feature: str
    class_: str
    row: int
    present: bool
    change: str = ""
    flipped: bool | None = None
    sham_flipped: bool | None = None


@dataclass(frozen=True)
class ClassRow:
    class_: str
    predicted: int
    searched: bool


def rank_trials(trials: list[Trial]) -> list[Trial]:
    """The most used feature comes first. Features that would share a name get a number."""
    name_counts = Counter[str]()
    renamed: dict[Named, Named] = {}
    for feature in dict.fromkeys(trial.feature for trial in trials):
        name_counts[feature.name] += 1
        number = name_counts[feature.name]
        name = f"{feature.name} ({number})" if number > 1 else feature.name
        renamed[feature] = replace(feature, name=name)

    def rank(trial: Trial) -> tuple[int, float]:
        return _VERDICT_ORDER.index(trial.outcome.verdict), -np.nan_to_num(trial.outcome.flip_rate)

    return sorted((replace(trial, feature=renamed[trial.feature]) for trial in trials), key=rank)


def is_expected(trial: Trial, classes: list[str], expected: dict[str, list[str]]) -> bool:
    """The concept `corner mark` covers a mark, and `lobster (red)` a red colour."""
    concepts = [set(split_words(text)) for text in expected.get(classes[trial.class_index], [])]
    terms = [set(split_words(term)) for term in (trial.feature.kind, *trial.feature.terms)]
    return any(term and term <= concept for term in terms for concept in concepts)


def feature_table(
    experiments: Experiments, task: Predictions, expected: dict[str, list[str]]
) -> pd.DataFrame:
    records = []
    for trial in experiments.trials:
        in_class = task.predicted[trial.inspected] == trial.class_index
        row = FeatureRow(
            feature=trial.feature.name,
            class_=task.classes[trial.class_index],
            association=trial.association,
            flip_rate=trial.outcome.flip_rate,
            verdict=trial.outcome.verdict,
            kind=trial.feature.kind,
            expected=is_expected(trial, task.classes, expected),
            in_class=trial.has_feature[in_class].mean(),
            elsewhere=trial.has_feature[~in_class].mean(),
        )
        records.append(cells_of(row) | trial.outcome.cells())
    return pd.DataFrame(records)


def sample_rows(experiments: Experiments, task: Predictions) -> Iterator[SampleRow]:
    for trial in experiments.trials:
        class_name = task.classes[trial.class_index]
        rows = {
            index: SampleRow(trial.feature.name, class_name, task.samples.rows[index], is_present)
            for index, is_present in zip(trial.inspected, trial.has_feature, strict=True)
        }
        for change, arm in trial.arms.items():
            for position, index in enumerate(arm.indices):
                rows[index] = replace(
                    rows[index],
                    change=change,
                    flipped=arm.flipped[position],
                    sham_flipped=arm.sham_flipped[position],
                )
        yield from (rows[index] for index in sorted(rows))


def class_rows(experiments: Experiments, task: Predictions) -> Iterator[ClassRow]:
    for label, count in pd.Series(task.predicted).value_counts().items():
        yield ClassRow(task.classes[label], count, label in experiments.classes)


def examples_of(trial: Trial, task: Predictions) -> Iterator[Example]:
    classes = task.classes
    n_examples = 2 if trial.outcome.verdict == "used" else 1
    for change, arm in trial.arms.items():
        for example in arm.examples[:n_examples]:
            position = example.position
            index = arm.indices[position]
            new_class = classes[arm.logits[position].argmax()]
            items = [
                captioned(example.original, "As it is", classes[task.predicted[index]]),
                captioned(example.changed, f"Feature {change}", new_class),
                captioned(example.sham, "Sham change", classes[arm.sham_predicted[position]]),
            ]
            row = task.samples.rows[index]
            yield Example(trial.feature.name, classes[trial.class_index], change, row, items)


def failed_cases(trial: Trial, task: Predictions, dataset: str) -> Iterator[Case]:
    for arm in trial.arms.values():
        for index, edited in zip(arm.indices[arm.flipped], arm.failures, strict=True):
            yield Case(dataset=dataset, row=task.samples.rows[index], expect="same", edited=edited)
