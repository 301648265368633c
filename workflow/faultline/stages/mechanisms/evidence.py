"""From answers to which concepts each image shows, and which each class is expected to."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np

from faultline.arrays import Array
from faultline.stages.mechanisms.answers import Answer, Mention, Task
from faultline.stages.mechanisms.cases import Case
from faultline.stages.mechanisms.concepts import (
    ANYTHING,
    Concept,
    Mechanism,
    concept,
    parse_mechanism,
)
from faultline.stages.mechanisms.config import Inquiry
from faultline.stages.mechanisms.consensus import Vote
from faultline.stages.mechanisms.hierarchy import Hierarchy


def verify_task(case: Case, mention: Mention) -> Task:
    box = ",".join(f"{side:.4f}" for side in mention.box or ())
    return Task("verify", (case.key, concept(mention.element, mention.attributes).plain(), box))


def expectations(
    name: str, answers: Sequence[Answer], hierarchy: Hierarchy, inquiry: Inquiry
) -> tuple[list[Mechanism], bool]:
    """A class's expected mechanisms, and whether they are settled.

    A worker's concept counts once a second names it, or while too few have answered for that.
    """
    if given := inquiry.expected.get(name):
        parsed = (sorted(set(map(hierarchy.named, parse_mechanism(text)))) for text in given)
        return list(dict.fromkeys(tuple(mechanism) for mechanism in parsed if mechanism)), True
    named = [
        {hierarchy.named(concept(m.element, m.attributes)) for m in answer.value}
        for answer in answers
        if not isinstance(answer.value, str)
    ]
    counts = Counter(one for own in named for one in own)
    agreed = [one for one, count in counts.items() if count > 1]
    workers = inquiry.workers
    settled = len(answers) >= workers.most or (len(answers) >= workers.start and bool(agreed))
    return [(one,) for one in sorted(agreed or counts)], settled


class Evidence:
    """`cases` are the annotated ones. An image that nobody annotated is unknown, not empty."""

    def __init__(
        self,
        cases: Sequence[Case],
        answered: dict[Task, list[Answer]],
        votes: dict[Task, Vote],
        hierarchy: Hierarchy,
        wanted: Sequence[Concept],
    ) -> None:
        @cache
        def implied(element: str, attributes: tuple[str, ...]) -> frozenset[Concept]:
            seen = hierarchy.named(concept(element, attributes))
            kinds = {ANYTHING, *hierarchy.above(seen.element, parts=False)}
            return frozenset(
                {Concept(word) for word in hierarchy.above(seen.element)}
                | {Concept(kind, (one,)) for kind in kinds for one in seen.attributes}
                | {one for one in wanted if hierarchy.implies(seen, one)}
            )

        self.cases: list[Case] = []
        self.spellings: Counter[str] = Counter()  # of elements, before any are merged
        self._implied, self._mentions = implied, dict[str, list[Mention]]()
        rows: dict[Concept, list[int]] = {}
        rejected = {
            t for t, vote in votes.items() if t.operation == "verify" and vote.answer == "no"
        }
        for case in cases:
            weights, total = dict[Concept, float](), 0.0
            for answer in answered.get(Task("annotate", (case.key,)), []):
                if isinstance(answer.value, str):
                    continue
                self._mentions.setdefault(case.key, []).extend(answer.value)
                self.spellings.update({concept(m.element).element for m in answer.value})
                kept = (
                    m for m in answer.value if not rejected or verify_task(case, m) not in rejected
                )
                total += answer.confidence
                for one in set().union(*(implied(m.element, m.attributes) for m in kept)):
                    weights[one] = weights.get(one, 0) + answer.confidence
            if total:
                for one in (one for one, weight in weights.items() if weight >= total / 2):
                    rows.setdefault(one, []).append(len(self.cases))
                self.cases.append(case)
        self.rows = dict(sorted(rows.items()))
        self.predicted = np.array([case.predicted for case in self.cases], dtype=object)

    def present(self, mechanisms: Sequence[Mechanism]) -> Array:
        """(images, mechanisms)"""
        counts = np.zeros((len(self.cases), len(mechanisms)), dtype=np.int8)
        for column, mechanism in enumerate(mechanisms):
            for one in mechanism:
                counts[self.rows.get(one, []), column] += 1
        return counts == np.array([len(mechanism) for mechanism in mechanisms], dtype=int)

    def boxes(self, wanted: Concept, name: str) -> list[Task]:
        """One box to verify from each image of the class on which the concept was named."""
        tasks = []
        for case in self.cases:
            if case.predicted == name and case.position is not None:
                own = (m for m in self._mentions[case.key] if m.box)
                showing = (m for m in own if wanted in self._implied(m.element, m.attributes))
                tasks += [verify_task(case, mention) for mention in showing][:1]
        return tasks

    def boxes_of(self, case: Case, mechanism: Mechanism) -> list[tuple[float, ...]]:
        """All that were drawn on one image around any part of the mechanism."""
        return [
            mention.box
            for mention in self._mentions[case.key]
            if mention.box and self._implied(mention.element, mention.attributes) & set(mechanism)
        ]
