"""What a budget buys, worked out before anything is spent."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

import pandas as pd

from faultline.stages.mechanisms.cases import Case, Casebook
from faultline.stages.mechanisms.config import Inquiry

_FIRST_WAVE = 20  # images a class
_FOR_CHECKS = Decimal("0.2")  # of the budget, or a finding could never be confirmed
_CHECKS = ("relate", "verify", "judge")


@dataclass(frozen=True)
class Purchase:
    classes: Sequence[str]  # to ask about
    cases: Sequence[Case]
    waves: Sequence[int]  # how many images have been bought after each
    inquiry: Inquiry

    def table(self) -> pd.DataFrame:
        """The costs add up to the budget at most. Further answers come out of the checks' part."""
        prices, start = self.inquiry.prices, self.inquiry.workers.start
        rows = [("expect", name, 1, _experts(self.inquiry), prices.expect) for name in self.classes]
        for index, case in enumerate(self.cases):
            wave = 1 + sum(index >= end for end in self.waves)
            rows.append(("annotate", case.name, wave, start, prices.annotate))
        table = pd.DataFrame(rows, columns=["operation", "item", "wave", "answers", "price"])
        costs = [answers * price for *_, answers, price in rows]
        table["cost"] = costs
        if checks := [
            name for name in _CHECKS if name in self.inquiry.order and self.inquiry.budget
        ]:
            rest = self.inquiry.budget - sum(costs)
            table.loc[len(table), ["operation", "item", "cost"]] = (
                ", ".join(checks),
                "as needed",
                rest,
            )
        return table.astype({"price": float, "cost": float})

    def summary(self) -> str:
        prices, inquiry = self.inquiry.prices, self.inquiry
        asking = len(self.classes) * _experts(inquiry) * prices.expect
        each = inquiry.workers.start * prices.annotate
        return (
            f"For the goal “{inquiry.goal}”, a budget of {money(inquiry.budget)} buys expectations "
            f"for {len(self.classes)} classes ({money(asking)}) and annotations of up to "
            f"{len(self.cases)} images ({money(len(self.cases) * each)}) in {len(self.waves)} "
            "wave(s). The rest is kept for checks."
        )


def money(amount: Decimal | float) -> str:
    text = f"{amount:,.6f}"
    return text[:-4] + text[-4:].rstrip("0")


def more_people(tasks: int, people: int) -> str:
    return (
        f"{tasks} open task(s) need another person, since all {people} who took part have answered "
        "them. Give a link to somebody new, or set “mechanisms.workers.most” to "
        f"{people} to decide on the answers so far."
    )


def _experts(inquiry: Inquiry) -> int:
    return min(max(inquiry.workers.start, 2), inquiry.workers.most)


def purchase(book: Casebook, inquiry: Inquiry) -> Purchase:
    """A flat map is no evidence, and goes to no worker."""
    left = inquiry.budget * (1 - _FOR_CHECKS * any(name in inquiry.order for name in _CHECKS))
    classes = [c for c in book.classes if not inquiry.expected.get(c) and "expect" in inquiry.order]
    each = _experts(inquiry) * inquiry.prices.expect
    classes = classes[: int(left / each)]
    left -= len(classes) * each
    cases = [case for case in book.cases if case.position is not None and not case.flat]
    cases = cases[: int(left / (inquiry.workers.start * inquiry.prices.annotate))]
    cases = cases if "annotate" in inquiry.order else []
    size, waves = _FIRST_WAVE * max(len(book.classes), 2), []
    while cases and len(cases) not in waves:
        waves.append(min(size, len(cases)))
        size *= 2
    return Purchase(classes, cases, waves, inquiry)
