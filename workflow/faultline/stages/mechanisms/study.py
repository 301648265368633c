"""All that the answers so far say, and the tasks that would decide the rest."""

import difflib
from collections.abc import Iterator
from functools import cached_property

import pandas as pd

from faultline.stages.mechanisms.answers import Answer, Task, by_task
from faultline.stages.mechanisms.association import scores
from faultline.stages.mechanisms.cases import Casebook
from faultline.stages.mechanisms.comparison import VERDICTS, Comparer, Row
from faultline.stages.mechanisms.concepts import Concept
from faultline.stages.mechanisms.config import CHOICES, Inquiry
from faultline.stages.mechanisms.consensus import consensus, gold_questions
from faultline.stages.mechanisms.contrasts import GOALS, contrasts
from faultline.stages.mechanisms.evidence import Evidence, expectations
from faultline.stages.mechanisms.hierarchy import Hierarchy, relations_of
from faultline.stages.mechanisms.learned import is_ruled_out, rules, single_concepts
from faultline.stages.mechanisms.purchase import more_people, purchase


class Study:
    def __init__(self, book: Casebook, answers: list[Answer], inquiry: Inquiry) -> None:
        self.book, self.inquiry, self.plan = book, inquiry, purchase(book, inquiry)
        self.answered = by_task(answers)
        self.votes = consensus(self.answered, inquiry)
        relations = relations_of(inquiry.terms) + [
            (task.item[0], vote.answer, task.item[1])
            for task, vote in self.votes.items()
            if task.operation == "relate" and vote.answer and vote.settled
        ]
        self.hierarchy = Hierarchy(relations)
        self.expected = {
            name: expectations(
                name, self.answered.get(Task("expect", (name,)), []), self.hierarchy, inquiry
            )
            for name in book.classes
        }
        wanted = [one for own, _ in self.expected.values() for m in own for one in m]
        self.evidence = Evidence(book.cases, self.answered, self.votes, self.hierarchy, wanted)
        # Looking after every wave gives chance more tries, so the level is divided among them.
        self.level = inquiry.level / max(len(self.plan.waves), 1)

    @cached_property
    def singles(self) -> pd.DataFrame:
        return single_concepts(self.evidence, self.book.classes, self.inquiry, self.level)

    @cached_property
    def rules(self) -> pd.DataFrame:
        return rules(self.evidence, self.book.classes, self.inquiry, self.level)

    @cached_property
    def contrasts(self) -> pd.DataFrame:
        return contrasts(self.evidence, self.book.classes, self.inquiry, self.level)

    @cached_property
    def _comparers(self) -> list[Comparer]:
        shared = self.evidence, self.hierarchy, self.votes, self.inquiry, self.level
        return [
            Comparer(name, expected, settled or self._is_disputed(name), *shared)
            for name, (expected, settled) in self.expected.items()
        ]

    def _is_disputed(self, name: str) -> bool:
        """Whether several people expect things, all in other words. All of it then counts, since
        the person who would settle it may never come."""
        answers = self.answered.get(Task("expect", (name,)), [])
        named = sum(not isinstance(answer.value, str) for answer in answers)
        return named >= max(self.inquiry.workers.start, 2)

    @cached_property
    def comparison(self) -> list[Row]:
        """Worst first."""
        rows = [row for one in self._comparers for row in one.rows(self.singles, self.rules)]
        return sorted(rows, key=lambda r: (VERDICTS.index(r["verdict"]), -r["typicality_low"]))

    def open_rows(self) -> list[Row]:
        """The undecided rows that the goal is about."""
        rows = [row for row in self.comparison if row["verdict"] == "undecided"]
        if self.inquiry.goal in GOALS:
            return [row for row in rows if row["needs"]]
        return [row for row in rows if bool(row["expected"]) == (self.inquiry.goal == "missing")]

    def wants_images(self) -> bool:
        if self.inquiry.goal in GOALS:
            return self.contrasts.empty or not self.contrasts.eval("learned | ruled_out").all()
        if any(row["waiting_for"] in ("annotate", "relate") for row in self.open_rows()):
            return True
        return self.inquiry.goal == "shortcuts" and self._may_hide_a_shortcut()

    def _may_hide_a_shortcut(self) -> bool:
        """Whether a concept seen too rarely to be tested, or never, could still be typical."""
        evidence = self.evidence
        rare = [c for c, rows in evidence.rows.items() if len(rows) < self.inquiry.min_count]
        for name, (expected, _) in self.expected.items():
            known = [one.element for mechanism in expected for one in mechanism]
            strange = [
                (one,)
                for one in [Concept(""), *rare]
                if not one.attributes
                and not any(self.hierarchy.related(one.element, k) for k in known)
            ]
            found = pd.DataFrame(scores(evidence.present(strange), evidence.predicted == name))
            if not is_ruled_out(found, self.inquiry).all():
                return True
        return False

    def _unfinished(self) -> tuple[dict[Task, int], bool]:
        """What the next wave of images lacks, and whether it has to be bought or was begun."""
        start, before = self.inquiry.workers.start, 0
        for end in self.plan.waves:
            tasks = [Task("annotate", (case.key,)) for case in self.plan.cases[before:end]]
            lacking = {task: start - len(self.answered.get(task, [])) for task in tasks}
            if max(lacking.values()) > 0:
                begun = not before or min(lacking.values()) < start
                return {task: count for task, count in lacking.items() if count > 0}, begun
            before = end
        return {}, False

    def _misspellings(self) -> Iterator[Task]:
        counts, least = self.evidence.spellings, self.inquiry.min_count
        common = [word for word, count in counts.items() if count >= least]
        for word in sorted(word for word, count in counts.items() if count < least):
            for close in difflib.get_close_matches(word, common, 1, cutoff=0.85):
                task = Task("relate", (word, close))
                vote = self.votes.get(task)
                if not vote.settled if vote else not self.hierarchy.related(word, close):
                    yield task

    @cached_property
    def wanted(self) -> dict[Task, int]:
        """How many more answers each task should get now, the most urgent first."""
        images, begun = self._unfinished()
        asked = [
            Task("expect", (name,)) for name in self.plan.classes if not self.expected[name][1]
        ]
        if not begun:  # checks wait for the end of a wave, since half of one can mislead
            asked += [task for row in self.comparison for task in row["needs"]]
            asked += self._misspellings()
            # A broad term looks typical of one class until it is known to cover the others too.
            broad = [r["concept"][0].element for r in self.comparison if r["verdict"] == "coarser"]
            asked += [task for one in self._comparers for task in one.relate(broad)]
            images = images if images and self.wants_images() else {}
        start = self.inquiry.workers.start
        counts = images | {t: max(1, start - len(self.answered.get(t, []))) for t in asked}
        order = self.inquiry.order if self.inquiry.budget else []
        return {task: n for name in order for task, n in counts.items() if task.operation == name}

    def lacks_people(self) -> str:
        """Advice, if all who take part have answered all that is wanted."""
        people = {a.worker for own in self.answered.values() for a in own if a.source != "seca"}
        heard = ({a.worker for a in self.answered.get(task, [])} for task in self.wanted)
        stuck = people and self.wanted and all(people <= own for own in heard)
        return more_people(len(self.wanted), len(people)) if stuck else ""

    def gold_for(self, worker: str, task: Task, done: set[Task]) -> Task:
        """`task`, or the gold question that this worker has to answer before voting on it."""
        if task.operation not in CHOICES:
            return task
        gold = list(gold_questions(self.inquiry))
        turn = sum(worker.encode()) % len(gold)
        due = (gold[turn:] + gold[:turn])[: self.inquiry.workers.gold]
        return next((one for one in due if one not in done), task)
