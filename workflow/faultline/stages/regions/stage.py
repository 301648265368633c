"""The settings, the kind of finding and the outputs of the decision-region stage."""

from collections.abc import Iterator
from typing import Literal, Self

from pydantic import Field, model_validator

from faultline.auditing.findings import Effect, FindingKind, Severity
from faultline.auditing.grading import graded
from faultline.auditing.stage import CacheFile, Figure, Stage, Table
from faultline.config.scope import Scope
from faultline.config.section import Section
from faultline.deferred import deferred_imports

with deferred_imports():
    from faultline.stages.regions.findings import findings
    from faultline.stages.regions.plan import preview
    from faultline.stages.regions.report import edited_cases, section, view

VIRTUAL_IMAGES_FILE = "virtual_images.npy"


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

    sampling: Literal["full", "adaptive"] = "adaptive"
    """`adaptive` stops scoring triplets once the preferred class is settled. `full` scores all."""

    @model_validator(mode="after")
    def _default_to_coarser_grid(self) -> Self:
        """Triplets differ far more than this grid errs, so their mean needs no finer one."""
        if self.sampling == "adaptive" and "tolerance" not in self.model_fields_set:
            self.tolerance = 0.05
        return self


def grade_preference(excess: Effect) -> Severity:
    """`excess` is the class's share of the space, less an even share."""
    return graded(high=excess.low >= 0.15, medium=excess.low >= 0.02)


PREFERRED_CLASS = FindingKind(
    name="preferred_class", question="why", priority=140, grade=grade_preference
)


def _find_problems(scope: Scope) -> Iterator[str]:
    if problem := scope.missing_labels_message():
        yield f"regions: {problem}"


_GROUP_COLUMNS = "group:text true_class:text"
_POINT_COLUMNS = (
    f"triplet {_GROUP_COLUMNS} example share weight_1 weight_2 weight_3 class:text margin score"
)

STAGE = Stage(
    name="regions",
    topic="The class that the model falls back on",
    question="why",
    settings=Regions,
    needs=lambda scope: scope.lacks_to_call(images_only=True),
    problems=_find_problems,
    outputs=[
        Table("regions/groups", f"{_GROUP_COLUMNS} * samples ids triplets note:text"),
        Table("regions/triplets", f"triplet {_GROUP_COLUMNS} * corner row source:text"),
        Table("regions/composition", f"triplet {_GROUP_COLUMNS} * class:text share model_calls"),
        Table(
            "regions/summary",
            f"level {_GROUP_COLUMNS} class:text share sd low high triplets ids",
            shareable=True,
        ),
        Table(
            "regions/preferred", "class:text share low high even_share preferred", shareable=True
        ),
        Table(
            "regions/over_prediction",
            "candidate:text class:text n predicted_share true_share excess low high over_predicted "
            "preferred",
            when=lambda scope: scope.scored_candidates,
            shareable=True,
        ),
        Table("regions/maps", _POINT_COLUMNS),
        Table("regions/virtual_images", _POINT_COLUMNS),
        Figure("regions/composition", shareable=True),
        Figure("regions/share_correct", shareable=True),
        Figure("regions/maps"),
        Figure("regions/virtual_images"),
        CacheFile(VIRTUAL_IMAGES_FILE),
    ],
    scripts=["view.js"],
    kinds=[PREFERRED_CLASS],
    preview=preview,
    findings=findings,
    section=section,
    edited_cases=edited_cases,
    view=view,
)
