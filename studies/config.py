"""The `experiments` section: studies of Faultline's own methods."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from faultline.config.section import DefaultsIfBare, Distinct, Name, Section, Text
from faultline.stages.mechanisms.config import Fallibility, Operation
from faultline.stages.shift.config import Shift

Strength = Literal["weak", "moderate", "strong"]
DomainName = Literal["digits", "clothes", "xrays", "sentences", "speech"]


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


class ShiftExperiment(Section):
    path_keys = ("folder",)

    options: Shift = Shift(distances=["energy", "local_energy", "persistence"])
    """As an audit's `shift`, for every audit. Each runs with both calibrations."""
    folder: str | None = None
    """Adds audits for each pickle of the authors' form in this folder."""
    trials: int = Field(default=25, ge=1, le=10_000)
    """Draws for each pair of datasets, behind its rate of false alarms or its power."""
    points: int = Field(default=300, ge=20, le=4000)
    """The most points a side in such a draw."""
    ablation: Text | None = None
    """The audit whose first candidate has its classes reweighted by Dirichlet draws."""
    concentrations: int = Field(default=100, ge=2, le=10_000)
    """Dirichlet draws in the ablation."""


class RegionsExperiment(Section):
    xray_seeds: int = Field(default=5, ge=0, le=100)
    """X-ray models for each of sex, view and age group, each on its own split of the patients."""
    xray_size: int = Field(default=128, ge=32, le=224)
    """The side of their input, in pixels."""
    xray_triplets: int = Field(default=40, ge=3, le=10_000)
    """Their triplets for each class."""
    digit_models: int = Field(default=40, ge=1, le=1000)
    """Digit models, each on its own choice of digits."""
    digit_triplets: int = Field(default=200, ge=3, le=10_000)
    """Their triplets for each class."""


class FaultsExperiment(Section):
    seeds: int = Field(default=4, ge=1, le=1000)
    """Rounds of all faults. Seeds count up from `seed`: even ones use digits, odd ones clothes."""
    strengths: Distinct[Strength] = Field(default=["weak", "moderate", "strong"], min_length=1)
    """The strengths at which each fault is planted."""
    controls: int = Field(default=6, ge=1, le=1000)
    """Sound audits in each round."""


class Trials(Section):
    seeds: int = Field(default=3, ge=1, le=1000)
    """Rounds of all cases. Seeds count up from `seed`."""
    domains: Distinct[DomainName] = Field(default=list(get_args(DomainName)), min_length=1)
    """The kinds of data to run on."""
    parts: Distinct[Text] = []
    """The parts of the benchmark to run, by the names of their tables. Inferred: all."""


class Experiments(Section):
    mechanisms: Annotated[MechanismsExperiment | None, DefaultsIfBare] = None
    """Runs the mechanisms stage on digit models with planted biases, with simulated workers."""
    shift: Annotated[ShiftExperiment | None, DefaultsIfBare] = None
    """Makes the shift paper's tables from the config's audits, in place of their reports."""
    regions: Annotated[RegionsExperiment | None, DefaultsIfBare] = None
    """Tests the decision-region paper's claim on X-ray and digit models."""
    faults: Annotated[FaultsExperiment | None, DefaultsIfBare] = None
    """Scores the findings of audits with one planted fault each, and of sound ones."""
    causes: Annotated[Trials | None, DefaultsIfBare] = None
    """Scores slices, shortcuts and wrong labels, on planted faults and on sound controls."""
    new_data: Annotated[Trials | None, DefaultsIfBare] = None
    """Scores the estimate, labelling, the monitor and repairs, on shifts of real data."""

    def chosen(self) -> list[str]:
        return [name for name, settings in self if settings]
