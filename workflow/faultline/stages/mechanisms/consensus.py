"""What the votes on each question come to, and whether it needs more."""

import math
from collections import Counter
from typing import NamedTuple

import pandas as pd

from faultline.stages.mechanisms.answers import CANNOT_TELL, Answer, Task
from faultline.stages.mechanisms.config import CHOICES, Inquiry
from faultline.stages.mechanisms.votes import aggregate_votes

_EVERYDAY = (
    ("wheel", "bicycle", "part_of"), ("bird", "sparrow", "has_kind"),
    ("spoon", "cloud", "unrelated"), ("couch", "sofa", "same"),
    ("hand", "thumb", "has_part"), ("oak", "tree", "kind_of"),
)  # fmt: skip


def gold_questions(inquiry: Inquiry) -> dict[Task, str]:
    own = {Task(gold.operation, gold.about): gold.answer for gold in inquiry.gold}
    return own or {Task("relate", (a, b)): answer for a, b, answer in _EVERYDAY}


class Vote(NamedTuple):
    answer: str | None
    settled: bool
    clear: bool  # by its lead, and not just because no more may be bought


def needed_lead(answered: dict[Task, list[Answer]], inquiry: Inquiry) -> int:
    """How many votes the first answer must lead by. Each multiplies the odds by right to wrong.

    Those come from gold questions, since Dawid and Skene's own confidence runs too high.
    """
    marks = [
        answer.value == right
        for task, right in gold_questions(inquiry).items()
        for answer in answered.get(task, [])
        if answer.value != CANNOT_TELL
    ]
    odds = (sum(marks) + 4) / (len(marks) - sum(marks) + 1)  # 4 to 1 before any gold
    certainty, most = inquiry.workers.certainty, inquiry.workers.most
    wanted = math.log(certainty / (1 - certainty))
    return min(most, math.ceil(wanted / math.log(odds) - 1e-9)) if odds > 1 else most


def consensus(answered: dict[Task, list[Answer]], inquiry: Inquiry) -> dict[Task, Vote]:
    """For every question that has votes, bar the gold ones."""
    gold, lead, workers = gold_questions(inquiry), needed_lead(answered, inquiry), inquiry.workers
    found = {}
    for operation in CHOICES:
        tasks = [task for task in answered if task.operation == operation]
        if not set(tasks) - set(gold):
            continue
        rows = [
            (i, a.worker, a.value, a.confidence) for i, t in enumerate(tasks) for a in answered[t]
        ]
        votes = pd.DataFrame(rows, columns=["item", "worker", "answer", "confidence"])
        known = {index: gold[task] for index, task in enumerate(tasks) if task in gold}
        best = aggregate_votes(votes, gold=known)
        for task, said in zip(tasks, best["answer"], strict=True):
            weights: Counter[object] = Counter()
            for answer in answered[task]:
                weights[answer.value] += answer.confidence  # type: ignore[assignment]
            del weights[CANNOT_TELL]
            count, ahead = (
                len(answered[task]),
                weights.pop(said, 0) - max(weights.values(), default=0),
            )
            # A judge's yes overturns what other operations found, so it must lead by one more.
            overturns = operation == "judge" and said == "yes"
            clear = ahead >= min(lead + overturns, workers.most) - 1e-9
            clear |= count >= workers.most and not any(weights.values())
            settled = count >= workers.most or (count >= workers.start and clear)
            found[task] = Vote(None if pd.isna(said) else said, settled, clear)
    return {task: vote for task, vote in found.items() if task not in gold}
