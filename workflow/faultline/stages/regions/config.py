"""An audit's `regions` section."""

from typing import Literal, Self

from pydantic import Field, model_validator

from faultline.config.section import Section


class Drawing(Section):
    triplets: int = Field(default=50, ge=1, le=100_000)
    """Triplets to draw from each group."""
    mix_subgroups: bool = False
    """Let a triplet's samples come from different subgroups."""
    mix_classes: bool = False
    """Let a triplet's samples come from different classes, each equally likely."""


class Grid(Section):
    grid: Literal["adaptive", "lattice", "dragen"] = "adaptive"
    """Where in the triangle to call the model."""
    tolerance: float = Field(default=0.01, ge=1e-4, le=0.5)
    """`adaptive`: stop when the share of the triangle expected to be misassigned is below this.
    With adaptive sampling the default is 0.05."""
    steps: int = Field(default=25, ge=2, le=1000)
    """`lattice`: steps along an edge. `dragen`: points along a side of the bounding box."""
    shape: Literal["triangle", "rectangle"] = "triangle"
    """`dragen`: which points of the bounding box to keep."""


class Regions(Grid, Drawing):
    """Runs the decision-region stage; `{}` takes the defaults."""

    sampling: Literal["full", "adaptive"] = "full"
    """`adaptive` stops scoring triplets once the preferred class is settled."""

    @model_validator(mode="after")
    def _coarser_grid(self) -> Self:
        """Triplets differ far more than this grid errs, so their mean needs no finer one."""
        if self.sampling == "adaptive" and "tolerance" not in self.model_fields_set:
            self.tolerance = 0.05
        return self
