"""Simulated workers, who read known masks and err at a set rate, and a study run on them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from decimal import Decimal

import numpy as np

from faultline.arrays import Array
from faultline.demo.truth import Truth
from faultline.stages.mechanisms.answers import CANNOT_TELL, Answer, Mention, Task, Value
from faultline.stages.mechanisms.cases import Casebook
from faultline.stages.mechanisms.concepts import Concept, parse_mechanism
from faultline.stages.mechanisms.config import CHOICES, Fallibility, Inquiry
from faultline.stages.mechanisms.consensus import gold_questions
from faultline.stages.mechanisms.hierarchy import Hierarchy, relations_of
from faultline.stages.mechanisms.pictures import hot_areas
from faultline.stages.mechanisms.study import Study
from faultline.stats.seeds import derive_seed

View = tuple[Array, Array, list[str]]  # saliency, mask, and the concept of each value in the mask
_NAMED_SHARE = 0.3  # of a hot area that a region must fill


class Crowd:
    """A worker always gives the same answer to the same task, and is always sure of it."""

    def __init__(
        self, truth: Truth, views: Mapping[str, View], rates: Fallibility, seed: int
    ) -> None:
        self.workers = [f"simulated {number + 1}" for number in range(rates.workers)]
        self._views, self._rates, self._seed = views, rates, seed
        self._relations = relations_of(truth.terms)
        self._hierarchy = Hierarchy(self._relations)
        self._expected = {
            name: [one for text in own for one in parse_mechanism(text)]
            for name, own in truth.expected.items()
        }
        named = {text for _, _, regions in views.values() for text in regions}
        self._elements = sorted({one.element for text in named for one in parse_mechanism(text)})

    def answer(self, task: Task, worker: str, gold: Mapping[Task, str]) -> Answer:
        rng = np.random.default_rng(derive_seed(self._seed, worker, task))
        value: Value
        if task.operation in CHOICES:
            value = gold.get(task) or getattr(self, f"_{task.operation}")(*task.item)
            if rng.random() < self._rates.error:
                value = str(rng.choice([one for one in CHOICES[task.operation] if one != value]))
        elif task.operation == "expect":
            value = tuple(
                self._said(one, None, rng) for one in self._expected.get(task.item[0], [])
            )
        else:
            heat, mask, regions = self._views[task.item[0]]
            seen = [(one, box) for area, box in hot_areas(heat) for one in _in(mask[area], regions)]
            value = tuple(self._said(one, box, rng) for one, box in seen)
        return Answer(task, worker, value or CANNOT_TELL, source="simulated")

    def _said(
        self, one: Concept, box: tuple[float, ...] | None, rng: np.random.Generator
    ) -> Mention:
        slip, blur = rng.random(2)
        options = [one.element]
        if slip < self._rates.error:
            options = [other for other in self._elements if other != one.element]
        elif blur < self._rates.vague:
            options = sorted(self._hierarchy.above(one.element, parts=False) - {one.element})
        elif blur > 1 - self._rates.precise:
            options = [a for a, r, b in self._relations if r == "part_of" and b == one.element]
        element = str(rng.choice(options or [one.element]))
        return Mention.model_validate(
            {"element": element, "attributes": one.attributes, "box": box}
        )

    def _verify(self, key: str, text: str, box: str) -> str:
        _, mask, regions = self._views[key]
        left, top, width, height = np.array(box.split(","), float) * np.tile(mask.shape[::-1], 2)
        inside = mask[round(top) : round(top + height), round(left) : round(left + width)]
        (claimed,) = parse_mechanism(text)
        there = (one for value in np.unique(inside) for one in parse_mechanism(regions[value]))
        return _yes(any(self._hierarchy.related(one.element, claimed.element) for one in there))

    def _relate(self, a: str, b: str) -> str:
        above = self._hierarchy.above
        if self._hierarchy.name(a) == self._hierarchy.name(b):
            return "same"
        for low, high, kind, part in ((a, b, "kind_of", "part_of"), (b, a, "has_kind", "has_part")):
            if self._hierarchy.name(high) in above(low):
                return kind if self._hierarchy.name(high) in above(low, parts=False) else part
        return "unrelated"

    def _judge(self, name: str, text: str) -> str:
        implies, expected = self._hierarchy.implies, self._expected.get(name, [])
        sound = (
            any(implies(a, b) or implies(b, a) for b in expected) for a in parse_mechanism(text)
        )
        return _yes(all(sound))


def _yes(flag: bool) -> str:
    return "yes" if flag else "no"


def _in(values: Array, regions: list[str]) -> Iterator[Concept]:
    for value in np.flatnonzero(np.bincount(values) >= _NAMED_SHARE * len(values)):
        yield from parse_mechanism(regions[value])


def simulate(
    book: Casebook,
    inquiry: Inquiry,
    crowd: Crowd,
    watch: Callable[[Study, int], None] = lambda *_: None,
) -> list[Answer]:
    """Buy the most urgent operation's tasks, look again, and so on until none is wanted or paid."""
    answers: list[Answer] = []
    done: dict[str, set[Task]] = {worker: set() for worker in crowd.workers}
    gold, left = gold_questions(inquiry), inquiry.budget

    def buy(task: Task, worker: str) -> bool:
        nonlocal left
        price: Decimal = getattr(inquiry.prices, task.operation)
        if price > left:
            return False
        left -= price
        done[worker].add(task)
        answers.append(replace(crowd.answer(task, worker, gold), price=price))
        return True

    while True:
        study, before, operation = Study(book, answers, inquiry), len(answers), None
        watch(study, before)
        for task, count in study.wanted.items():
            if operation not in (None, task.operation):
                break
            free = sorted((w for w in done if task not in done[w]), key=lambda w: len(done[w]))
            for worker in free[:count]:
                while (
                    buy(due := study.gold_for(worker, task, done[worker]), worker) and due != task
                ):
                    pass
            operation = task.operation if len(answers) > before else None
        if len(answers) == before:
            return answers
