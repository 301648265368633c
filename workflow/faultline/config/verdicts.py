"""An audit's `require` and `compare` sections."""

import math
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from faultline.config.section import Distinct, Section, Text

Metric = Literal[
    "accuracy",
    "balanced_accuracy",
    "recall",
    "sensitivity",
    "specificity",
    "precision",
    "ppv",
    "npv",
    "auc",
    "average_precision",
    "positive_lr",
    "negative_lr",
    "net_benefit",
    "calibration_slope",
    "calibration_intercept",
]
# These are for two classes. Every other metric lies between 0 and 1.
UNBOUNDED_METRICS = (
    "positive_lr",
    "negative_lr",
    "net_benefit",
    "calibration_slope",
    "calibration_intercept",
)
# The metrics that are plain shares, and what each is a share of.
CASES_BY_METRIC = {
    "accuracy": "cases",
    "recall": "positives",
    "sensitivity": "positives",
    "specificity": "negatives",
    "precision": "flagged cases",
    "ppv": "flagged cases",
    "npv": "cleared cases",
}


def _snake_case(value: object) -> object:
    return "_".join(value.lower().split()) if isinstance(value, str) else value


class Requirement(Section):
    """A bound that a metric must keep."""

    model_config = ConfigDict(serialize_by_alias=True)

    metric: Annotated[Metric, BeforeValidator(_snake_case)]
    """What is measured. `sensitivity` is another name for `recall`, and `ppv` for `precision`.
    `npv` is the negative predictive value, and an `lr` is a likelihood ratio."""
    about: Text | None = Field(default=None, alias="class")
    """The class that it is measured for. Inferred: the positive class of two, and otherwise every
    class. The accuracies take none, and `auc` without one is the mean over the classes."""
    at_least: float | None = None
    """The lowest acceptable value. A share runs from 0 to 1."""
    at_most: float | None = None
    """The highest acceptable value."""
    expected: float | None = Field(default=None, gt=0, lt=1)
    """The share that you expect. `faultline check` then says how many cases to collect."""
    datasets: Distinct[Text] = []
    """Where it must hold. Inferred: on all of the audit's datasets."""
    by: Distinct[Text] = []
    """Subgroup attributes. It must also hold for every value of each."""
    exact: bool = False
    """Judges the very samples that are labelled, with no interval. It then says nothing of other
    samples like them."""

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if self.at_least is None and self.at_most is None:
            raise ValueError("a requirement needs `at_least` or `at_most`")
        for key, bound in (("at_least", self.at_least), ("at_most", self.at_most)):
            if bound is not None and self.metric not in UNBOUNDED_METRICS and not 0 <= bound <= 1:
                raise ValueError(f"`{key}` must lie between 0 and 1. Write 90 % as 0.9")
        if self.minimum > self.maximum:
            raise ValueError("`at_least` is above `at_most`. Correct one")
        if self.expected is not None and self.metric not in CASES_BY_METRIC:
            raise ValueError(f"`expected` goes with one of {', '.join(CASES_BY_METRIC)}. Remove it")
        if self.expected is not None and not self.minimum < self.expected < self.maximum:
            raise ValueError(
                "`expected` does not meet the requirement, so no number of cases would"
            )
        if self.about and self.metric in ("accuracy", "balanced_accuracy"):
            raise ValueError(f"`{self.metric}` covers all classes. Remove `class`, or use `recall`")
        return self

    @property
    def minimum(self) -> float:
        return -math.inf if self.at_least is None else self.at_least

    @property
    def maximum(self) -> float:
        return math.inf if self.at_most is None else self.at_most


class Compare(Section):
    """Another model to compare the audited one with."""

    model: Text
    """Another model with the same `classes`. A bare name is short for this."""
    margin: float = Field(default=0.02, ge=0, lt=1)
    """The largest loss that still counts as no worse. 0.02 is 2 percentage points."""

    @model_validator(mode="before")
    @classmethod
    def _expand_short_form(cls, value: object) -> object:
        return value if isinstance(value, dict | Compare) else {"model": value}


class Runs(Section):
    """Several runs of one model: other models on the same rows, or the values of a column."""

    models: Distinct[Text] = []
    """The other runs, with the same `classes`. A bare list is short for this."""
    by: Text | None = None
    """In place of `models`: the subgroup attribute that names each row's fold or seed."""

    @model_validator(mode="before")
    @classmethod
    def _expand_short_form(cls, value: object) -> object:
        return value if isinstance(value, dict | Runs) else {"models": value}

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if bool(self.models) == bool(self.by):
            raise ValueError("`runs` needs exactly one of `models` and `by`")
        return self
