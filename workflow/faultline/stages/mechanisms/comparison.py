"""Compares a class's learned mechanisms with its expected ones, and gives each a verdict."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from faultline.auditing.interventions.flips import InterventionResult
from faultline.stages.mechanisms.answers import Task
from faultline.stages.mechanisms.concept_matrix import ConceptMatrix
from faultline.stages.mechanisms.concepts import (
    ANYTHING,
    Concept,
    Hierarchy,
    Mechanism,
    format_mechanism,
)
from faultline.stages.mechanisms.config import Operation, StudySettings
from faultline.stages.mechanisms.learned import is_ruled_out
from faultline.stages.mechanisms.votes import Consensus
from faultline.stats.association import SCORES, association_scores

# Worst first.
VERDICTS = ("unexpected", "missing", "undecided", "unused", "coarser", "finer", "matched")
# An expected concept that is salient for every class, as lungs are, is used though not typical.
_MIN_COVERAGE_IF_USED = 0.2
_MAX_COVERAGE_IF_MISSING = 0.3
_BOXES_TO_VERIFY = 2  # of each concept, and two more for each that is rejected
_JUDGEMENT_NOTES: dict[str | None, str] = {
    "no": "judged no valid reason",
    "yes": "judged valid, but not clearly",
}


@dataclass
class Comparison:
    """One mechanism of one class, with its verdict."""

    class_name: str
    mechanism: Mechanism
    scores: dict[str, float]  # by the names in SCORES
    verdict: str = "undecided"
    expected: str = ""  # the expected mechanism that it is, or is related to
    note: str = ""
    waiting_for: str = ""  # the operation that an undecided verdict needs
    needed_tasks: list[Task] = field(default_factory=list)
    experiment: InterventionResult | None = None

    def waiting(self, operation: Operation, tasks: Sequence[Task] = ()) -> "Comparison":
        return replace(self, waiting_for=operation, needed_tasks=list(tasks))


@dataclass(frozen=True)
class _Candidate:
    """A concept or a rule that the model may have learned."""

    mechanism: Mechanism
    scores: dict[str, float]
    learned: bool
    certain: bool
    ruled_out: bool


def _candidates_in(table: pd.DataFrame) -> list[_Candidate]:
    return [
        _Candidate(
            mechanism=row["concept"],
            scores={name: row[name] for name in SCORES},
            learned=row["learned"],
            certain=row["certain"],
            ruled_out=row["ruled_out"],
        )
        for row in table.to_dict("records")
    ]


@dataclass(frozen=True)
class ClassComparer:
    class_name: str
    expected: list[Mechanism]
    expected_is_settled: bool
    object_concepts: list[Concept]  # the class's own object and its parts, by the model worker
    is_model_labelled: bool  # most images are, so only terms of its vocabulary can be named
    matrix: ConceptMatrix
    hierarchy: Hierarchy
    consensus: dict[Task, Consensus]
    settings: StudySettings
    level: float

    def compare(self, single_concepts: pd.DataFrame, rules: pd.DataFrame) -> list[Comparison]:
        """The expected mechanisms, and then the others that are learned or may yet be."""
        singles = single_concepts[single_concepts["class"] == self.class_name]
        rules = rules[rules["class"] == self.class_name]
        rules = rules.assign(learned=True, certain=True, ruled_out=False)
        candidates = _candidates_in(singles) + _candidates_in(rules)
        learned = {candidate.mechanism for candidate in candidates if candidate.learned}
        significant = singles[(singles["q_value"] <= self.level) & (singles["typicality"] > 0)]
        comparisons = list(self._compare_expected(singles, learned | set(significant["concept"])))

        unrelated_concepts = {
            mechanism[0]
            for mechanism in learned
            if len(mechanism) == 1 and not self._relation_to_expected(mechanism)
        }
        for candidate in candidates:
            if candidate.mechanism in self.expected or candidate.ruled_out:
                continue
            if set(candidate.mechanism) <= set(self.object_concepts):
                continue
            # Once "water" is named, "water (blue)" and "water & sky" add nothing to the verdict.
            if unrelated_concepts & _simpler_concepts(candidate.mechanism):
                continue
            if comparison := self._compare_candidate(candidate):
                comparisons.append(comparison)
        return comparisons

    def relate_tasks(self, elements: list[str]) -> list[Task]:
        """The open questions on how these elements relate to the expected ones."""
        expected = {concept.element for mechanism in self.expected for concept in mechanism}
        targets = sorted(expected - {ANYTHING})
        asked_before = {
            frozenset(map(self.hierarchy.canonical, task.item)): task
            for task in self.consensus
            if task.operation == "relate"
        }
        tasks = []
        for element in elements:
            if element == ANYTHING:
                continue
            for target in targets:
                if earlier_task := asked_before.get(frozenset((element, target))):
                    tasks.append(earlier_task)
                elif not self.hierarchy.related(element, target):
                    tasks.append(Task("relate", (element, target)))
        return self._open_among(tasks)

    def _compare_expected(
        self, singles: pd.DataFrame, used: set[Mechanism]
    ) -> Iterator[Comparison]:
        in_class = self.matrix.y_pred == self.class_name
        table = association_scores(self.matrix.presence(self.expected), in_class).to_frame()
        ruled_out = is_ruled_out(table["typicality_high"], self.settings)
        # Another word for what is expected would make it look missing.
        is_usual = (singles["typicality"] > 0) | (singles["coverage"] >= _MIN_COVERAGE_IF_USED)
        usual_elements = [
            concept.element for (concept,) in singles["concept"][is_usual] if not concept.attributes
        ]
        for index, scores in enumerate(table.to_dict("records")):
            mechanism = self.expected[index]
            comparison = Comparison(
                self.class_name, mechanism, scores, expected=format_mechanism(mechanism)
            )
            if self.matrix.images and not scores["images"] and len(mechanism) == 1:
                comparison.note = self._never_named_note(mechanism[0])
            if mechanism in used or scores["coverage_low"] > _MIN_COVERAGE_IF_USED:
                yield replace(comparison, verdict="matched")
            elif tasks := self.relate_tasks(usual_elements):
                yield comparison.waiting("relate", tasks)
            elif self.is_model_labelled and not scores["images"]:
                note = "never named; add it to `describe.terms`"
                yield replace(comparison, note=note).waiting("annotate")
            elif ruled_out[index] and scores["coverage_high"] < _MAX_COVERAGE_IF_MISSING:
                yield replace(comparison, verdict="missing")
            else:
                yield comparison.waiting("annotate")

    def _never_named_note(self, concept: Concept) -> str:
        similar = difflib.get_close_matches(concept.element, self.matrix.spellings, n=1)
        return f"nobody named it; is it {similar[0]}?" if similar else "nobody named it"

    def _compare_candidate(self, candidate: _Candidate) -> Comparison | None:
        """None for a candidate that is not worth listing."""
        comparison = Comparison(self.class_name, candidate.mechanism, candidate.scores)
        if relation := self._relation_to_expected(candidate.mechanism):
            if not candidate.learned:
                return None
            verdict, expected = relation
            return replace(comparison, verdict=verdict, expected=format_mechanism(expected))
        if candidate.learned:
            return self._confirm_unexpected(comparison, candidate.certain)
        if candidate.scores["typicality"] > 0:
            element = candidate.mechanism[0].element
            tasks = self.relate_tasks([element]) if self.expected_is_settled else []
            return comparison.waiting("relate" if tasks else "annotate", tasks)
        return None

    def _relation_to_expected(self, mechanism: Mechanism) -> tuple[str, Mechanism] | None:
        """Whether it is "finer" or "coarser" than an expected mechanism, and which that is.

        Every concept must be accounted for: an expected one beside a shortcut is no excuse.
        """
        relatives = [self._expected_relatives(concept) for concept in mechanism]
        if not all(relatives):
            return None
        for expected in self.expected:
            if self.hierarchy.refines(mechanism, expected):
                return "finer", expected
        for expected in self.expected:
            if self.hierarchy.refines(expected, mechanism):
                return "coarser", expected
        return "coarser", (relatives[0][0],)

    def _expected_relatives(self, concept: Concept) -> list[Concept]:
        implies = self.hierarchy.implies
        return [
            expected
            for mechanism in self.expected
            for expected in mechanism
            if implies(concept, expected) or implies(expected, concept)
        ]

    def _confirm_unexpected(self, comparison: Comparison, is_certain: bool) -> Comparison:
        """For a learned mechanism with no relation to the expected ones, each check in turn."""
        mechanism = comparison.mechanism
        judge_task = Task("judge", (self.class_name, format_mechanism(mechanism)))
        open_judge_tasks = self._open_among([judge_task])
        votes = None if open_judge_tasks else self.consensus.get(judge_task)
        judgement = votes.answer if votes else None
        if votes and votes.clear and judgement == "yes":
            return replace(comparison, verdict="matched", note="judged a valid reason")

        can_ask_expectations = "expect" in self.settings.paid_operations
        if not self.expected or (not self.expected_is_settled and can_ask_expectations):
            return comparison.waiting("expect")
        if tasks := self.relate_tasks([concept.element for concept in mechanism]):
            return comparison.waiting("relate", tasks)
        if not is_certain:
            return comparison.waiting("annotate")
        if tasks := self._verify_tasks(mechanism) + open_judge_tasks:
            return comparison.waiting(tasks[0].operation, tasks)
        # A lobster's orange and a planted tint look alike in the counts. Only a person can tell.
        if judgement != "no" and all(concept.element == ANYTHING for concept in mechanism):
            return comparison.waiting("judge")
        return replace(comparison, verdict="unexpected", note=_JUDGEMENT_NOTES.get(judgement, ""))

    def _verify_tasks(self, mechanism: Mechanism) -> list[Task]:
        """Enough boxes of each concept for the confirmed ones to outnumber the rejected."""
        tasks = []
        for concept in mechanism:
            lead = 0
            for task in self.matrix.verify_tasks(concept, self.class_name):
                if lead >= _BOXES_TO_VERIFY:
                    break
                if self._open_among([task]):
                    tasks.append(task)
                    lead += 1
                elif task in self.consensus and self.consensus[task].answer != "yes":
                    lead -= 1
                else:
                    lead += 1
        return tasks

    def _open_among(self, tasks: list[Task]) -> list[Task]:
        """The distinct tasks that need votes. Nothing waits for an operation that is not bought."""
        return [
            task
            for task in dict.fromkeys(tasks)
            if task.operation in self.settings.paid_operations
            and not (task in self.consensus and self.consensus[task].settled)
        ]


def _simpler_concepts(mechanism: Mechanism) -> set[Concept]:
    """A rule's concepts, and the bare elements of a mechanism that has attributes."""
    elements = {Concept(concept.element) for concept in mechanism}
    return elements - set(mechanism) if len(mechanism) == 1 else elements | set(mechanism)
