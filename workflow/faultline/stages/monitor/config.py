"""An audit's `monitor` section."""

from typing import Literal

from pydantic import Field, PositiveInt

from faultline.config.section import Section

Every = Literal["day", "week", "month", "quarter", "year"] | PositiveInt


class Monitor(Section):
    """Cuts each candidate into windows of time, and says in which the model was harmed."""

    every: Every = "month"
    """`day`, `week`, `month`, `quarter` or `year` of `columns.time`, or a number of rows in the
    table's order."""
    tolerance: float = Field(default=0.05, ge=0, lt=1)
    """The fall in accuracy, or in a class's recall, that is not yet harm. 0.05 is 5 points."""
