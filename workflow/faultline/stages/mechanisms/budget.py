"""What a budget buys, worked out before anything is spent."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from decimal import Decimal

import pandas as pd

from faultline.auditing.tables import frame_of
from faultline.errors import counted
from faultline.stages.mechanisms.config import Operation, StudySettings
from faultline.stages.mechanisms.images import ImageSet, StudyImage

_FIRST_WAVE_PER_CLASS = 20  # images. Each further wave doubles the total
_CHECKS: tuple[Operation, ...] = ("relate", "verify", "judge")
_SHARE_FOR_CHECKS = Decimal("0.2")  # is held back, or a finding could never be confirmed


@dataclass(frozen=True, kw_only=True)
class _PlanRow:
    operation: str
    item: str
    wave: int | None = None
    answers: int | None = None
    price: Decimal | None = None
    cost: Decimal


@dataclass(frozen=True)
class BudgetPlan:
    classes: Sequence[str]  # whose expected mechanisms workers are asked for
    images: Sequence[StudyImage]  # to annotate
    wave_ends: Sequence[int]  # how many images are annotated after each wave
    settings: StudySettings

    def table(self) -> pd.DataFrame:
        """The costs add up to the budget at most. Further answers come out of the checks' part."""
        settings = self.settings
        rows = [self._row("expect", name, 1, _answers_per_class(settings)) for name in self.classes]
        for index, image in enumerate(self.images):
            wave = 1 + sum(index >= end for end in self.wave_ends)
            rows.append(self._row("annotate", image.name, wave, settings.workers.start))
        if checks := [name for name in _CHECKS if name in settings.paid_operations]:
            remainder = settings.budget - sum(row.cost for row in rows)
            rows.append(_PlanRow(operation=", ".join(checks), item="as needed", cost=remainder))
        table = frame_of(rows, [field.name for field in fields(_PlanRow)])
        return table.astype({"price": float, "cost": float})

    def summary(self) -> str:
        settings = self.settings
        expectations_cost = len(self.classes) * _cost_per_class(settings)
        annotations_cost = len(self.images) * _cost_per_image(settings)
        return (
            f"For the goal “{settings.goal}”, a budget of {format_money(settings.budget)} buys "
            f"expectations for {counted(len(self.classes), 'class', 'classes')} "
            f"({format_money(expectations_cost)}) and annotations of up to "
            f"{counted(len(self.images), 'image')} ({format_money(annotations_cost)}) in "
            f"{counted(len(self.wave_ends), 'wave')}. The rest is kept for checks."
        )

    def _row(self, operation: Operation, item: str, wave: int, n_answers: int) -> _PlanRow:
        price = self.settings.prices.of(operation)
        return _PlanRow(
            operation=operation,
            item=item,
            wave=wave,
            answers=n_answers,
            price=price,
            cost=n_answers * price,
        )


def plan_budget(image_set: ImageSet, settings: StudySettings) -> BudgetPlan:
    available = settings.budget
    if any(name in settings.order for name in _CHECKS):
        available *= 1 - _SHARE_FOR_CHECKS

    classes = []
    if "expect" in settings.order:
        classes = [name for name in image_set.classes if not settings.expected.get(name)]
        classes = classes[: int(available / _cost_per_class(settings))]
        available -= len(classes) * _cost_per_class(settings)

    images = []
    if "annotate" in settings.order:
        # A flat map is no evidence, and goes to no worker.
        images = [
            image for image in image_set.images if image.position is not None and not image.flat
        ]
        images = images[: int(available / _cost_per_image(settings))]

    wave_ends: list[int] = []
    end = _FIRST_WAVE_PER_CLASS * max(len(image_set.classes), 2)
    while images and len(images) not in wave_ends:
        wave_ends.append(min(end, len(images)))
        end *= 2
    return BudgetPlan(classes, images, wave_ends, settings)


def _answers_per_class(settings: StudySettings) -> int:
    """Two if that is allowed, since an expectation needs a second worker to agree."""
    return min(max(settings.workers.start, 2), settings.workers.most)


def _cost_per_class(settings: StudySettings) -> Decimal:
    return _answers_per_class(settings) * settings.prices.expect


def _cost_per_image(settings: StudySettings) -> Decimal:
    return settings.workers.start * settings.prices.annotate


def format_money(amount: Decimal | float) -> str:
    """With two decimals, or up to six where they are needed."""
    text = f"{amount:,.6f}"
    return text[:-4] + text[-4:].rstrip("0")


def more_workers_advice(n_tasks: int, n_workers: int) -> str:
    return (
        f"Everybody who took part has answered {counted(n_tasks, 'open task')}, so another person "
        "is needed. Give a link to somebody new, or set “mechanisms.workers.most” to "
        f"{n_workers} to decide on the answers so far."
    )
