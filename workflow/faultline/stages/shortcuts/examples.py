"""The same sample before and after a change, as the report and the figure show it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from faultline.auditing.blocks import Media
from faultline.auditing.media import as_media
from faultline.models.predictions import Predictions


@dataclass(frozen=True)
class Example:
    feature: str
    of_class: str
    change: str
    row: int
    items: list[Media]


FORMAT = TypeAdapter(list[Example])


def load_examples(path: Path | None) -> list[Example]:
    return FORMAT.validate_json(path.read_bytes()) if path else []


def _shown(sample: Any, label: str) -> Media:
    if isinstance(sample, np.ndarray):
        sample = sample.round().astype(np.uint8)
        sample = sample[..., 0] if sample.shape[2] == 1 else sample
    return as_media(sample, label)


def examples_of(trial: Any, task: Predictions) -> Iterator[Example]:
    """`trial` is a Trial. Naming the type would make the report depend on the search's code."""
    for change, arm in trial.arms.items():
        for place, *samples in arm.examples[: 2 if trial.outcome.verdict == "used" else 1]:
            said = task.predicted[arm.rows[place]], arm.logits[place].argmax(), arm.sham_said[place]
            titles = "As it is", f"Feature {change}", "Sham change"
            items = [
                _shown(sample, f"{title}: “{task.classes[code]}”")
                for sample, title, code in zip(samples, titles, said, strict=True)
            ]
            row = task.samples.rows[arm.rows[place]]
            yield Example(trial.feature.name, task.classes[trial.code], change, row, items)
