"""An audit's `require` and `compare` sections."""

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
    "npv",
    "auc",
    "average_precision",
]


def _snake_case(value: object) -> object:
    return "_".join(value.lower().split()) if isinstance(value, str) else value


class Requirement(Section):
    """A bound that a metric must keep."""

    model_config = ConfigDict(serialize_by_alias=True)

    metric: Annotated[Metric, BeforeValidator(_snake_case)]
    """What is measured. `sensitivity` is another name for `recall`, and `npv` is the negative
    predictive value."""
    about: Text | None = Field(default=None, alias="class")
    """The class that it is measured for. Inferred: the positive class of two, and otherwise every
    class. The accuracies take none, and `auc` without one is the mean over the classes."""
    at_least: float | None = Field(default=None, ge=0, le=1)
    """The lowest acceptable value, from 0 to 1."""
    at_most: float | None = Field(default=None, ge=0, le=1)
    """The highest acceptable value."""
    datasets: Distinct[Text] = []
    """Where it must hold. Inferred: on all of the audit's datasets."""
    by: Distinct[Text] = []
    """Subgroup attributes. It must also hold for every value of each."""

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if self.at_least is None and self.at_most is None:
            raise ValueError("a requirement needs `at_least` or `at_most`")
        if self.at_most is not None and (self.at_least or 0) > self.at_most:
            raise ValueError("`at_least` is above `at_most`. Correct one")
        if self.about and self.metric in ("accuracy", "balanced_accuracy"):
            raise ValueError(f"`{self.metric}` covers all classes. Remove `class`, or use `recall`")
        return self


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
