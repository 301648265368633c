"""The `experiments` section: studies of Faultline's own methods."""

from typing import Annotated

from pydantic import Field

from faultline.config.mechanisms import Fallibility, Operation
from faultline.config.section import DefaultsIfBare, Distinct, Name, Section


class MechanismsExperiment(Section):
    seeds: int = Field(default=5, ge=1, le=1000)
    """Models of each kind. Their seeds count up from the config's `seed`."""
    fallible: Fallibility = Fallibility()
    """The fallible workers. The perfect ones are as many, with rates of 0."""
    orders: dict[Name, Distinct[Operation]] = {
        "expect_first": ["expect", "relate", "verify", "judge", "annotate"]
    }
    """The orders of operations to compare, by name."""
    starts: Distinct[Annotated[int, Field(ge=1, le=4)]] = [1]
    """The starting numbers of workers to compare with a fixed five."""


class Experiments(Section):
    mechanisms: Annotated[MechanismsExperiment | None, DefaultsIfBare] = None
    """Runs the mechanisms stage on digit models with planted biases, with simulated workers."""
