"""The images under study, and how a goal chooses them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from faultline.arrays import Array
from faultline.errors import FaultlineError
from faultline.models.image_input import ImageInput
from faultline.models.spec import ModelSpec
from faultline.stages.mechanisms.answers import Answer
from faultline.stages.mechanisms.config import MOST_CLASSES, Viewing
from faultline.stats.sampling import derive_seed


@dataclass(frozen=True)
class Case:
    key: str
    name: str  # as in the table
    truth: str  # blank if unlabelled
    predicted: str
    subgroup: str = ""
    row: int | None = None
    position: int | None = None  # among the pictures and maps; None where there are no images
    flat: bool = False


@dataclass(frozen=True)
class Casebook:
    cases: list[Case]  # in the order in which to annotate them
    classes: list[str]  # those under study

    def save(self, path: Path) -> None:
        path.write_bytes(_FORMAT.dump_json(self))


_FORMAT = TypeAdapter(Casebook)


def load_casebook(path: Path) -> Casebook:
    return _FORMAT.validate_json(path.read_bytes())


def case_key(name: str, content: str, spec: ModelSpec, method: str, predicted: str) -> str:
    """It stands for one map. Users' stores hold these keys, so the recipe must never change."""
    form = spec.input
    assert isinstance(form, ImageInput)
    numbers = (*form.size, form.crop or 0, form.divide_by, *form.mean, *form.std)
    seen = form.channels, *(f"{number:g}" for number in numbers)
    return f"{name}#{derive_seed(0, content, spec.digest, method, predicted, *seen):016x}"


def from_answers(answers: list[Answer], viewing: Viewing) -> Casebook:
    """Where there is no model, the cases are those that imported answers describe."""
    labels = {a.task.item[0]: a.labels for a in answers if a.labels}
    cases = [Case(name, name, *own) for name, own in labels.items()]
    return Casebook(cases, viewing.classes or sorted({case.truth for case in cases}))


def choose(
    truth: list[str],
    predicted: list[str],
    subgroups: list[str],
    ids: Array,
    viewing: Viewing,
    seed: int,
    answered: Sequence[int] = (),
) -> tuple[list[int], list[str]]:
    """Positions of the images to map, and the classes to study.

    The goal's groups take turns, so that any first part of the list is balanced. Each id gives
    one image, since the tests take images as independent. The `answered` positions stay among
    the first, where a sorted or longer table would give another choice.
    """
    common = [name for name, _ in Counter(predicted).most_common(MOST_CLASSES)]
    classes = viewing.classes or sorted(common)
    groups: dict[tuple[object, ...], list[int]] = {}
    for i in np.random.default_rng(seed).permutation(len(predicted)).tolist():
        group: tuple[object, ...] | None = (predicted[i] if predicted[i] in classes else None,)
        if viewing.goal == "errors":
            group = (truth[i], truth[i] == predicted[i]) if truth[i] in classes else None
        elif viewing.goal == "confusion":
            group = (truth[i], predicted[i]) if {truth[i], predicted[i]} <= {*classes} else None
        elif viewing.goal == "subgroups":
            group = (predicted[i], subgroups[i]) if predicted[i] in classes else None
        if group:
            groups.setdefault(group, []).append(i)
    if not groups:
        raise FaultlineError("No reference image suits the goal. Correct `mechanisms.classes`.")
    turns = chain.from_iterable(zip_longest(*sorted(groups.values(), key=len)))
    order = [i for i in turns if i is not None]
    chosen = _one_for_each_id(order, ids)[: viewing.images]
    suited = set(order)
    kept = [i for i in answered if i in suited]
    # With the same table they lead already, give or take a few that were passed over.
    if not set(kept) <= set(chosen[: 2 * len(kept)]):
        chosen = _one_for_each_id(kept + order, ids)[: viewing.images]
    return chosen, classes


def _one_for_each_id(positions: list[int], ids: Array) -> list[int]:
    firsts: dict[int, int] = {}
    for position in positions:
        firsts.setdefault(ids[position], position)
    return list(firsts.values())
