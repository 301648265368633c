"""Simulated workers, who read known masks and err at a set rate, and a study run on them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np

from faultline.arrays import Array
from faultline.demo.truth import Truth
from faultline.stages.mechanisms.answers import CANNOT_TELL, Answer, Mention, Task, Value
from faultline.stages.mechanisms.concepts import Concept, Hierarchy, parse_mechanism, relations_of
from faultline.stages.mechanisms.config import CHOICES, ErrorRates, StudySettings
from faultline.stages.mechanisms.images import ImageSet, salient_areas
from faultline.stages.mechanisms.study import Study
from faultline.stages.mechanisms.votes import gold_questions
from faultline.stats.sampling import derive_seed

# What a worker sees of an image: its saliency map, its mask, and the concept of each mask value.
WorkerView = tuple[Array, Array, list[str]]

_MIN_REGION_SHARE = 0.3  # of a salient area, that a region must fill to be named


class SimulatedCrowd:
    """A worker always gives the same answer to the same task, and is always sure of it."""

    def __init__(
        self, truth: Truth, views: Mapping[str, WorkerView], rates: ErrorRates, seed: int
    ) -> None:
        self.workers = [f"simulated {number + 1}" for number in range(rates.workers)]
        self._views = views
        self._rates = rates
        self._seed = seed
        self._relations = relations_of(truth.terms)
        self._hierarchy = Hierarchy(self._relations)
        self._expected = {name: _parse_concepts(texts) for name, texts in truth.expected.items()}
        all_regions = {region for _, _, regions in views.values() for region in regions}
        self._elements = sorted({concept.element for concept in _parse_concepts(all_regions)})

    def answer(self, task: Task, worker: str, gold: Mapping[Task, str]) -> Answer:
        rng = np.random.default_rng(derive_seed(self._seed, worker, task))
        value: Value
        if task.operation in CHOICES:
            value = gold.get(task) or self._correct_choice(task)
            if rng.random() < self._rates.error:
                wrong_choices = [choice for choice in CHOICES[task.operation] if choice != value]
                value = str(rng.choice(wrong_choices))
        elif task.operation == "expect":
            expected = self._expected.get(task.item[0], [])
            value = tuple(self._mention(concept, None, rng) for concept in expected)
        else:
            value = self._annotate(task.item[0], rng)
        return Answer(task, worker, value or CANNOT_TELL, source="simulated")

    def _annotate(self, image_key: str, rng: np.random.Generator) -> tuple[Mention, ...]:
        """Name the regions that fill enough of each salient area."""
        saliency, mask, regions = self._views[image_key]
        mentions = []
        for area, box in salient_areas(saliency):
            mask_values = mask[area]
            is_large = np.bincount(mask_values) >= _MIN_REGION_SHARE * len(mask_values)
            concepts = _parse_concepts(regions[value] for value in np.flatnonzero(is_large))
            mentions += [self._mention(concept, box, rng) for concept in concepts]
        return tuple(mentions)

    def _mention(
        self, concept: Concept, box: tuple[float, ...] | None, rng: np.random.Generator
    ) -> Mention:
        """The concept as a worker words it: correctly, wrongly, too vaguely or too precisely."""
        error_draw, wording_draw = rng.random(2)
        element = concept.element
        options = []
        if error_draw < self._rates.error:
            options = [other for other in self._elements if other != element]
        elif wording_draw < self._rates.vague:
            options = sorted(self._hierarchy.ancestors(element, parts=False) - {element})
        elif wording_draw > 1 - self._rates.precise:
            options = [
                part
                for part, relation, whole in self._relations
                if relation == "part_of" and whole == element
            ]
        wording = str(rng.choice(options or [element]))
        return Mention.model_validate(
            {"element": wording, "attributes": concept.attributes, "box": box}
        )

    def _correct_choice(self, task: Task) -> str:
        if task.operation == "relate":
            return self._relate(*task.item)
        if task.operation == "verify":
            return "yes" if self._is_in_box(*task.item) else "no"
        return "yes" if self._is_expected(*task.item) else "no"

    def _relate(self, first: str, second: str) -> str:
        hierarchy = self._hierarchy
        first_name = hierarchy.canonical(first)
        second_name = hierarchy.canonical(second)
        if first_name == second_name:
            return "same"
        if second_name in hierarchy.ancestors(first):
            return (
                "kind_of" if second_name in hierarchy.ancestors(first, parts=False) else "part_of"
            )
        if first_name in hierarchy.ancestors(second):
            return (
                "has_kind" if first_name in hierarchy.ancestors(second, parts=False) else "has_part"
            )
        return "unrelated"

    def _is_in_box(self, image_key: str, concept: str, box: str) -> bool:
        _, mask, regions = self._views[image_key]
        shares = np.array(box.split(","), float)
        left, top, width, height = shares * np.tile(mask.shape[::-1], 2)
        inside = mask[round(top) : round(top + height), round(left) : round(left + width)]
        (claimed,) = parse_mechanism(concept)
        present = _parse_concepts(regions[value] for value in np.unique(inside))
        return any(self._hierarchy.related(other.element, claimed.element) for other in present)

    def _is_expected(self, class_name: str, mechanism: str) -> bool:
        """Whether each of the mechanism's concepts implies, or follows from, an expected one."""
        implies = self._hierarchy.implies
        expected = self._expected.get(class_name, [])

        def is_expected(concept: Concept) -> bool:
            return any(implies(concept, other) or implies(other, concept) for other in expected)

        return all(map(is_expected, parse_mechanism(mechanism)))


def _parse_concepts(mechanisms: Iterable[str]) -> list[Concept]:
    return [concept for mechanism in mechanisms for concept in parse_mechanism(mechanism)]


def simulate_study(
    image_set: ImageSet,
    settings: StudySettings,
    crowd: SimulatedCrowd,
    watch: Callable[[Study, int], None] = lambda *_: None,
) -> list[Answer]:
    """Buy answers in rounds, until no more are wanted or the budget is spent.

    Before each round, `watch` is given the study and the number of answers so far.
    """
    buyer = _AnswerBuyer(settings, crowd)
    while True:
        n_answers = len(buyer.answers)
        study = Study(image_set, buyer.answers, settings)
        watch(study, n_answers)
        buyer.buy_round(study)
        if len(buyer.answers) == n_answers:
            return buyer.answers


class _AnswerBuyer:
    """Spends a study's budget on a crowd."""

    def __init__(self, settings: StudySettings, crowd: SimulatedCrowd) -> None:
        self.answers: list[Answer] = []
        self._crowd = crowd
        self._prices = settings.prices
        self._budget_left = settings.budget
        self._gold = gold_questions(settings)
        self._tasks_done: dict[str, set[Task]] = {worker: set() for worker in crowd.workers}

    def buy_round(self, study: Study) -> None:
        """Buy the wanted tasks of the most urgent operation that the budget still allows."""
        n_before = len(self.answers)
        operation = None
        for task, n_wanted in study.wanted.items():
            if operation not in (None, task.operation):
                break
            for worker in self._available_workers(task)[:n_wanted]:
                self._buy_after_gold_questions(study, task, worker)
            if len(self.answers) > n_before:
                operation = task.operation

    def _available_workers(self, task: Task) -> list[str]:
        """Those who have not done this task, the least busy first."""
        workers = [worker for worker, done in self._tasks_done.items() if task not in done]
        return sorted(workers, key=lambda worker: len(self._tasks_done[worker]))

    def _buy_after_gold_questions(self, study: Study, task: Task, worker: str) -> None:
        done = self._tasks_done[worker]
        while task not in done:
            next_task = study.gold_for(worker, task, done)
            price = self._prices.of(next_task.operation)
            if price > self._budget_left:
                return
            self._budget_left -= price
            done.add(next_task)
            answer = self._crowd.answer(next_task, worker, self._gold)
            self.answers.append(replace(answer, price=price))
