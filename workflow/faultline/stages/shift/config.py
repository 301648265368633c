"""An audit's `shift` section."""

from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from faultline.config.section import Distinct, Section
from faultline.stages.shift.distances import DISTANCES
from faultline.user_code import check_names, is_function, short_name, source_file

Test = Literal["subsample", "perturbation"]


class Shift(Section):
    """Runs the shift tests; `{}` takes the defaults."""

    tests: Distinct[Test] = Field(default=["subsample", "perturbation"], min_length=1)
    """The tests to run on each candidate."""
    distances: Distinct[str] = Field(default=["energy"], min_length=1)
    """Any of `energy`, `local_energy` and `persistence`, or a function `(x, y) -> float` of your
    own, as `FILE.py:NAME` or `MODULE:NAME`. The workflow runs this code."""
    calibration: Literal["permutation", "published"] = "permutation"
    """`published` reproduces the paper, and raises far more false alarms than `level`."""
    level: float = Field(default=0.05, ge=0.001, le=0.5)
    """The accepted rate of false alarms, for each test."""
    subsample: int = Field(default=1000, ge=2, le=4000)
    """Points in a subsample. With `permutation` it shrinks to fit the data."""
    pairs: int = Field(default=15, ge=2, le=1000)
    """Subsample test: pairs of subsamples in one repeat."""
    repeats: int = Field(default=20, ge=1, le=1000)
    """Repeats behind the Fit Score."""
    permutations: int = Field(default=199, ge=19, le=100_000)
    """Relabellings behind a p-value. Raised where `level` needs more."""
    criterion: Literal["knn_recall", "accuracy"] = "knn_recall"
    """Perturbation test: what the noise must preserve. `accuracy` needs a labelled reference."""
    threshold: float | None = Field(default=None, gt=0, le=1)
    """Perturbation test: the criterion's bar. Inferred: 0.8 for `knn_recall`, 0.95 for
    `accuracy`."""

    @field_validator("distances")
    @classmethod
    def _registered(cls, names: list[str]) -> list[str]:
        check_names(names, DISTANCES, "distance")
        return names

    def distances_by_name(self) -> dict[str, str]:
        """By what the results call them."""
        return {short_name(distance): distance for distance in self.distances}

    def user_files(self, name: str | None = None) -> list[Path]:
        """The user's code for one distance, or for all."""
        distances = [self.distances_by_name()[name]] if name else self.distances
        return [source_file(distance) for distance in distances if is_function(distance)]

    def is_usual(self) -> bool:
        """Whether it notices at least what an energy test at about 5 % does, and little more."""
        is_energy_test = "subsample" in self.tests and self.distances == ["energy"]
        return is_energy_test and self.calibration == "permutation" and 0.02 <= self.level <= 0.1
