from collections.abc import Iterator

from faultline.auditing import grading
from faultline.auditing.findings import FindingKind
from faultline.auditing.stage import CacheFile, Figure, Stage, Table
from faultline.config.scope import Scope
from faultline.deferred import deferred_imports
from faultline.stages.regions.config import Regions

with deferred_imports():
    from faultline.stages.regions.findings import findings
    from faultline.stages.regions.planning import preview
    from faultline.stages.regions.section import section
    from faultline.stages.regions.view import view


def _problems(scope: Scope) -> Iterator[str]:
    if unlabelled := scope.unlabelled():
        yield f"regions: {unlabelled}"


_GROUP = "group:text true_class:text"
_POINTS = f"triplet {_GROUP} example share weight_1 weight_2 weight_3 class:text margin score"

PREFERRED_CLASS = FindingKind(
    name="preferred_class", question="why", priority=140, grade=grading.preferred_class
)

STAGE = Stage(
    name="regions",
    topic="The class that the model falls back on",
    question="why",
    settings=Regions,
    needs=lambda scope: scope.lacks_to_call(images_only=True),
    problems=_problems,
    outputs=[
        Table("regions/groups", f"{_GROUP} * samples ids triplets note:text"),
        Table("regions/triplets", f"triplet {_GROUP} * corner row source:text"),
        Table("regions/composition", f"triplet {_GROUP} * class:text share model_calls"),
        Table(
            "regions/summary",
            f"level {_GROUP} class:text share sd low high triplets ids",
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
        Table("regions/maps", _POINTS),
        Table("regions/virtual_images", _POINTS),
        Figure("regions/composition", shareable=True),
        Figure("regions/share_correct", shareable=True),
        Figure("regions/maps"),
        Figure("regions/virtual_images"),
        CacheFile("virtual_images.npy"),
    ],
    scripts=["view.js"],
    kinds=[PREFERRED_CLASS],
    preview=preview,
    findings=findings,
    section=section,
    view=view,
)
