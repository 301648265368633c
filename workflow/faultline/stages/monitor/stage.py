"""The monitor stage: in which windows of time was the model harmed?"""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field, PositiveInt

from faultline.auditing import grading
from faultline.auditing.findings import FindingKind
from faultline.auditing.stage import Figure, Stage, Table, with_interval
from faultline.config.scope import Scope
from faultline.config.section import Section
from faultline.deferred import deferred_imports

with deferred_imports():
    from faultline.stages.monitor.findings import findings, revise
    from faultline.stages.monitor.plan import preview
    from faultline.stages.monitor.report import section, select

Every = Literal["day", "week", "month", "quarter", "year"] | PositiveInt


class Monitor(Section):
    """Cuts each candidate into windows of time, and says in which the model was harmed."""

    every: Every = "month"
    """`day`, `week`, `month`, `quarter` or `year` of `columns.time`, or a number of rows in the
    table's order."""
    tolerance: float = Field(default=0.05, ge=0, lt=1)
    """The fall in accuracy, or in a class's recall, that is not yet harm. 0.05 is 5 points."""


def _problems(scope: Scope) -> Iterator[str]:
    if unlabelled := scope.missing_labels_message():
        yield f"monitor: {unlabelled}"
    names = scope.scored_candidates
    has_dates = any(scope.config.datasets[name].columns.time for name in names)
    if isinstance(scope.settings(Monitor).every, str) and not has_dates:
        yield f"monitor: needs datasets.{names[0]}.columns.time, or a number of rows as `every`."


_DROP = f"basis:text class:text measure:text value others_value {with_interval('gap')}"

DRIFT = FindingKind(
    name="drift",
    question="new",
    priority=60,
    grade=grading.drift,
    explains=("weak_class", "miscalibrated"),
)

STAGE = Stage(
    name="monitor",
    topic="Changes over time",
    question="new",
    settings=Monitor,
    first=True,
    needs=lambda scope: scope.lacks_new_data(),
    problems=_problems,
    outputs=[
        Table(
            "monitor/windows",
            f"candidate:text start:text first_row n state pooled labelled shifted shift_size "
            f"estimate accuracy {_DROP} flagged {with_interval('flagged_change', 'outliers')}",
        ),
        Table(
            "monitor/episodes",
            f"candidate:text onset:text end:text ongoing windows {_DROP} changed:text",
            shareable=True,
        ),
        Table(
            "monitor/recovery",
            "candidate:text since:text n labelled as_before finds_missed_classes "
            "calibration_error calibration_error_low",
        ),
        Table(
            "monitor/weak_groups",
            "candidate:text onset:text class:text measure:text column:text value:text share "
            f"reference_share recall others_recall {with_interval('gap')} n",
            shareable=True,
        ),
        Table("monitor/weak_errors", "candidate:text onset:text row"),
        Figure("monitor/timeline", shareable=True),
    ],
    kinds=[DRIFT],
    preview=preview,
    findings=findings,
    revise=revise,
    section=section,
    select=select,
)
