"""All that the answers so far show, and the tasks that would decide the rest."""

import difflib
from collections.abc import Iterator
from functools import cached_property

import pandas as pd

from faultline.stages.mechanisms.answers import MODEL_SOURCE, Answer, Task, latest_by_task
from faultline.stages.mechanisms.budget import more_workers_advice, plan_budget
from faultline.stages.mechanisms.comparison import VERDICTS, ClassComparer, Comparison
from faultline.stages.mechanisms.concept_matrix import ConceptMatrix, Expectation, find_expectation
from faultline.stages.mechanisms.concepts import Concept, Hierarchy, Relation, relations_of
from faultline.stages.mechanisms.config import CHOICES, StudySettings
from faultline.stages.mechanisms.images import ImageSet
from faultline.stages.mechanisms.learned import (
    CONTRAST_GOALS,
    is_ruled_out,
    mine_rules,
    score_contrasts,
    score_single_concepts,
)
from faultline.stages.mechanisms.votes import find_consensus, gold_questions
from faultline.stats.association import association_scores

_MISSPELLING_SIMILARITY = 0.85


class Study:
    """The analysis of one list of answers. After a new answer, make a new study."""

    def __init__(self, image_set: ImageSet, answers: list[Answer], settings: StudySettings) -> None:
        self.image_set = image_set
        self.classes = image_set.classes
        self.settings = settings
        self.plan = plan_budget(image_set, settings)
        # Testing after every wave gives chance more tries, so the level is divided among them.
        self.level = settings.level / max(len(self.plan.wave_ends), 1)

        self.answers = latest_by_task(answers)
        self.consensus = find_consensus(self.answers, settings)
        voted_relations = [
            Relation(task.item[0], votes.answer, task.item[1])
            for task, votes in self.consensus.items()
            if task.operation == "relate" and votes.answer and votes.settled
        ]
        self.hierarchy = Hierarchy(relations_of(settings.terms) + voted_relations)
        self.expectations = {name: self._expectation(name) for name in self.classes}
        expected_concepts = [
            concept for expected in self.expectations.values() for concept in expected.concepts
        ]
        self.matrix = ConceptMatrix(
            image_set.images, self.answers, self.consensus, self.hierarchy, expected_concepts
        )

    @cached_property
    def single_concepts(self) -> pd.DataFrame:
        return score_single_concepts(self.matrix, self.classes, self.settings, self.level)

    @cached_property
    def rules(self) -> pd.DataFrame:
        return mine_rules(self.matrix, self.classes, self.settings, self.level)

    @cached_property
    def contrasts(self) -> pd.DataFrame:
        return score_contrasts(self.matrix, self.classes, self.settings, self.level)

    @cached_property
    def comparison(self) -> list[Comparison]:
        """Of all classes, worst first."""
        rows = []
        for comparer in self._comparers:
            rows += comparer.compare(self.single_concepts, self.rules)
        return sorted(
            rows, key=lambda row: (VERDICTS.index(row.verdict), -row.scores["typicality_low"])
        )

    def is_decided(self) -> bool:
        """Whether the goal needs no more answers."""
        return bool(self.matrix.images) and not self._undecided() and not self._needs_more_images()

    @cached_property
    def wanted(self) -> dict[Task, int]:
        """How many more answers each task should get now, the most urgent first."""
        counts, wave_is_under_way = self._next_wave()
        questions = [
            Task("expect", (name,))
            for name in self.plan.classes
            if not self.expectations[name].settled
        ]
        if not wave_is_under_way:  # checks wait for the end of a wave, as half of one can mislead
            questions += self._check_tasks()
            if counts and not self._needs_more_images():
                counts = {}
        for task in questions:
            counts[task] = max(1, self._n_missing_answers(task))
        return {
            task: count
            for operation in self.settings.paid_operations
            for task, count in counts.items()
            if task.operation == operation
        }

    def gold_for(self, worker: str, task: Task, done: set[Task]) -> Task:
        """`task`, or the gold question that this worker has to answer before voting on it."""
        if task.operation not in CHOICES:
            return task
        gold = list(gold_questions(self.settings))
        first = sum(worker.encode()) % len(gold)  # so that workers start with different questions
        due = (gold[first:] + gold[:first])[: self.settings.workers.gold]
        return next((question for question in due if question not in done), task)

    def advice_if_stuck(self) -> str:
        """Blank, unless all who take part have answered all that is wanted."""
        workers = {
            answer.worker
            for answers in self.answers.values()
            for answer in answers
            if answer.source not in ("seca", MODEL_SOURCE)
        }
        if not workers or not self.wanted:
            return ""
        for task in self.wanted:
            if workers - {answer.worker for answer in self.answers.get(task, [])}:
                return ""
        return more_workers_advice(len(self.wanted), len(workers))

    @cached_property
    def _comparers(self) -> list[ClassComparer]:
        return [
            ClassComparer(
                class_name=name,
                expected=expectation.mechanisms,
                expected_is_settled=expectation.settled or self._is_disputed(name),
                object_concepts=self._object_concepts(name),
                is_model_labelled=2 * self.n_model_labelled > len(self.matrix.images),
                matrix=self.matrix,
                hierarchy=self.hierarchy,
                consensus=self.consensus,
                settings=self.settings,
                level=self.level,
            )
            for name, expectation in self.expectations.items()
        ]

    def _expect_answers(self, class_name: str) -> list[Answer]:
        answers = self.answers.get(Task("expect", (class_name,)), [])
        return [answer for answer in answers if answer.source != MODEL_SOURCE]

    def _object_concepts(self, class_name: str) -> list[Concept]:
        """What the vision-language model calls the class's own object, and then its parts."""
        return [
            self.hierarchy.canonical_concept(mention.as_concept())
            for answer in self.answers.get(Task("expect", (class_name,)), [])
            if answer.source == MODEL_SOURCE
            for mention in answer.mentions
        ]

    def _expectation(self, class_name: str) -> Expectation:
        answers = self._expect_answers(class_name)
        mechanisms, settled = find_expectation(class_name, answers, self.hierarchy, self.settings)
        own_object = [(concept,) for concept in self._object_concepts(class_name)[:1]]
        return Expectation(list(dict.fromkeys([*mechanisms, *own_object])), settled)

    @cached_property
    def n_model_labelled(self) -> int:
        """The annotated images that no person has answered on."""
        by_image = (self.answers[Task("annotate", (image.key,))] for image in self.matrix.images)
        return sum(all(answer.source == MODEL_SOURCE for answer in each) for each in by_image)

    def _is_disputed(self, class_name: str) -> bool:
        """Whether several workers have said what they expect, all in different words.

        All of it then counts, since the worker who would settle it may never come.
        """
        n_workers = sum(bool(answer.mentions) for answer in self._expect_answers(class_name))
        return n_workers >= max(self.settings.workers.start, 2)

    def _undecided(self) -> list[Comparison]:
        """The undecided mechanisms that the goal is about."""
        rows = [row for row in self.comparison if row.verdict == "undecided"]
        if self.settings.goal in CONTRAST_GOALS:
            return [row for row in rows if row.needed_tasks]
        if self.settings.goal == "missing":
            return [row for row in rows if row.expected]
        return [row for row in rows if not row.expected]

    def _needs_more_images(self) -> bool:
        if self.settings.goal in CONTRAST_GOALS:
            return self.contrasts.empty or not self.contrasts.eval("learned | ruled_out").all()
        if any(row.waiting_for in ("annotate", "relate") for row in self._undecided()):
            return True
        return self.settings.goal == "shortcuts" and self._may_hide_a_shortcut()

    def _may_hide_a_shortcut(self) -> bool:
        """Whether a concept seen too rarely to be tested, or never, could still be typical."""
        never_seen = Concept("")
        rare = [never_seen] + [
            concept
            for concept, indices in self.matrix.indices_by_concept.items()
            if len(indices) < self.settings.min_count and not concept.attributes
        ]
        for name, expectation in self.expectations.items():
            expected_elements = [concept.element for concept in expectation.concepts]
            unexpected = [
                (concept,)
                for concept in rare
                if not any(self.hierarchy.related(concept.element, e) for e in expected_elements)
            ]
            presence = self.matrix.presence(unexpected)
            scores = association_scores(presence, self.matrix.y_pred == name)
            if not is_ruled_out(scores.typicality_high, self.settings).all():
                return True
        return False

    def _n_missing_answers(self, task: Task) -> int:
        return self.settings.workers.start - len(self.answers.get(task, []))

    def _next_wave(self) -> tuple[dict[Task, int], bool]:
        """The annotations that the first unfinished wave lacks, and whether it is under way.

        The first wave always is, and a later one from its first answer on.
        """
        start = 0
        for end in self.plan.wave_ends:
            tasks = [Task("annotate", (image.key,)) for image in self.plan.images[start:end]]
            n_missing = {task: self._n_missing_answers(task) for task in tasks}
            if unfinished := {task: count for task, count in n_missing.items() if count > 0}:
                return unfinished, start == 0 or any(task in self.answers for task in tasks)
            start = end
        return {}, False

    def _check_tasks(self) -> list[Task]:
        tasks = [task for row in self.comparison for task in row.needed_tasks]
        tasks += self._misspelling_tasks()
        # A broad term looks typical of one class until it is known to cover the others too.
        broad = [row.mechanism[0].element for row in self.comparison if row.verdict == "coarser"]
        for comparer in self._comparers:
            tasks += comparer.relate_tasks(broad)
        return tasks

    def _misspelling_tasks(self) -> Iterator[Task]:
        """Questions on whether a rare term is a common one, misspelt."""
        counts = self.matrix.spellings
        common = [term for term, count in counts.items() if count >= self.settings.min_count]
        for term in sorted(counts.keys() - set(common)):
            for similar in difflib.get_close_matches(term, common, 1, _MISSPELLING_SIMILARITY):
                task = Task("relate", (term, similar))
                votes = self.consensus.get(task)
                is_answered = votes.settled if votes else self.hierarchy.related(term, similar)
                if not is_answered:
                    yield task
