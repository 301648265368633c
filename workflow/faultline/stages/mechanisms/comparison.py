"""What a class's learned mechanisms are to its expected ones, and what is still needed to say."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from faultline.stages.mechanisms.answers import Task
from faultline.stages.mechanisms.association import scores
from faultline.stages.mechanisms.concepts import ANYTHING, Concept, Mechanism, written
from faultline.stages.mechanisms.config import Inquiry, Operation
from faultline.stages.mechanisms.consensus import Vote
from faultline.stages.mechanisms.evidence import Evidence
from faultline.stages.mechanisms.hierarchy import Hierarchy
from faultline.stages.mechanisms.learned import is_ruled_out

VERDICTS = ("unexpected", "missing", "undecided", "unused", "coarser", "finer", "matched")
# An expected concept that is hot for every class, as lungs are, is used though not typical.
_USED, _UNUSED = 0.2, 0.3
_BOXES_AHEAD = 2
_JUDGED: dict[str | None, str] = {
    "no": "judged no valid reason",
    "yes": "judged valid, but not clearly",
}

Row = dict[str, Any]


@dataclass(frozen=True)
class Comparer:
    """For one class. A row's `needs` are the tasks that its verdict waits for."""

    name: str
    expected: list[Mechanism]
    settled: bool
    evidence: Evidence
    hierarchy: Hierarchy
    votes: dict[Task, Vote]
    inquiry: Inquiry
    level: float

    def _open(self, tasks: list[Task]) -> list[Task]:
        """Nothing waits for an operation that is never bought."""
        bought = self.inquiry.order if self.inquiry.budget else []
        unsettled = (t for t in tasks if t not in self.votes or not self.votes[t].settled)
        return [task for task in dict.fromkeys(unsettled) if task.operation in bought]

    def relate(self, elements: list[str]) -> list[Task]:
        targets = sorted({one.element for m in self.expected for one in m} - {ANYTHING})
        asked = {
            frozenset(map(self.hierarchy.name, t.item)): t
            for t in self.votes
            if t.operation == "relate"
        }
        pairs = [(a, b) for a in elements for b in targets if a != ANYTHING]
        return self._open(
            [
                asked.get(frozenset(pair), Task("relate", pair))
                for pair in pairs
                if frozenset(pair) in asked or not self.hierarchy.related(*pair)
            ]
        )

    def _verify(self, mechanism: Mechanism) -> list[Task]:
        wanted = []
        for one in mechanism:
            ahead = 0
            for task in self.evidence.boxes(one, self.name):
                if ahead >= _BOXES_AHEAD:
                    break
                waiting = self._open([task])
                refused = not waiting and task in self.votes and self.votes[task].answer != "yes"
                wanted += waiting
                ahead += -1 if refused else 1
        return wanted

    def _relation(self, mechanism: Mechanism) -> tuple[str, str] | None:
        """Every concept must be accounted for: an expected one beside a shortcut is no excuse."""
        refines = self.hierarchy.refines
        concepts = [(one,) for m in self.expected for one in m]
        kin = [[c for c in concepts if refines((a,), c) or refines(c, (a,))] for a in mechanism]
        if not all(kin):
            return None
        finer = [m for m in self.expected if refines(mechanism, m)]
        coarser = [m for m in self.expected if refines(m, mechanism)] or kin[0]
        return ("finer", written(finer[0])) if finer else ("coarser", written(coarser[0]))

    def _unexpected(self, row: Row) -> Row:
        mechanism = row["concept"]
        judge = Task("judge", (self.name, written(mechanism)))
        vote = self.votes.get(judge)
        said = vote.answer if vote and not self._open([judge]) else None
        if said == "yes" and vote and vote.clear:
            return {"verdict": "matched", "note": "judged a valid reason"}
        if not self.expected or (not self.settled and self._open([Task("expect", ())])):
            return _undecided("expect", [])
        needs = self.relate([one.element for one in mechanism])
        if not needs and not row["certain"]:
            return _undecided("annotate", [])
        needs = needs or self._verify(mechanism) + self._open([judge])
        if needs:
            return _undecided(needs[0].operation, needs)
        # A lobster's orange and a planted tint look alike in the counts. Only a person can tell.
        if said != "no" and all(one.element == ANYTHING for one in mechanism):
            return _undecided("judge", [])
        return {"verdict": "unexpected", "note": _JUDGED.get(said, "")}

    def _expected_rows(self, singles: pd.DataFrame, learned: set[Mechanism]) -> Iterator[Row]:
        inside = self.evidence.predicted == self.name
        table = pd.DataFrame(scores(self.evidence.present(self.expected), inside))
        # Another word for what is expected would make it look missing.
        usual = singles[(singles["typicality"] > 0) | (singles["coverage"] >= _USED)]
        others = [one.element for (one,) in usual["concept"] if not one.attributes]
        table["ruled_out"] = is_ruled_out(table, self.inquiry)
        for mechanism, row in zip(self.expected, table.to_dict("records"), strict=True):
            if mechanism in learned or row["coverage_low"] > _USED:
                row["verdict"] = "matched"
            elif needs := self.relate(others):
                row |= _undecided("relate", needs)
            elif row["ruled_out"] and row["coverage_high"] < _UNUSED:
                row["verdict"] = "missing"
            else:
                row |= _undecided("annotate", [])
            if self.evidence.cases and not row["images"] and len(mechanism) == 1:
                close = difflib.get_close_matches(mechanism[0].element, self.evidence.spellings, 1)
                row["note"] = "nobody named it" + "".join(f"; is it {word}?" for word in close)
            yield row | {"concept": mechanism, "expected": written(mechanism)}

    def rows(self, singles: pd.DataFrame, rules: pd.DataFrame) -> list[Row]:
        singles, rules = (table[table["class"] == self.name] for table in (singles, rules))
        rules = rules.assign(learned=True, certain=True, ruled_out=False)
        candidates = [row for t in (singles, rules) for row in t.to_dict("records")]
        learned = {row["concept"] for row in candidates if row["learned"]}
        real = singles[(singles["q_value"] <= self.level) & (singles["typicality"] > 0)]
        found = list(self._expected_rows(singles, learned | set(real["concept"])))
        strange = {m[0] for m in learned if len(m) == 1 and not self._relation(m)}
        for row in candidates:
            mechanism = row["concept"]
            # Once "water" is named, "water (blue)" and "water & sky" add nothing to the verdict.
            parts = {*mechanism, *(Concept(one.element) for one in mechanism)}
            repeats = strange & (parts - {*mechanism} if len(mechanism) == 1 else parts)
            if mechanism in self.expected or row["ruled_out"] or repeats:
                continue
            if relation := self._relation(mechanism):
                if row["learned"]:
                    found.append(row | {"verdict": relation[0], "expected": relation[1]})
            elif row["learned"]:
                found.append(row | self._unexpected(row))
            elif row["typicality"] > 0:
                needs = self.relate([mechanism[0].element]) if self.settled else []
                found.append(row | _undecided("relate" if needs else "annotate", needs))
        blank = {"class": self.name, "expected": "", "note": "", "waiting_for": "", "needs": []}
        return [blank | row for row in found]


def _undecided(operation: Operation, needs: list[Task]) -> Row:
    return {"verdict": "undecided", "waiting_for": operation, "needs": needs}
