"""The estimate stage: accuracy on new data, and checks of its predictions, without labels."""

from faultline.auditing.stage import Stage, Table, with_interval
from faultline.deferred import deferred_imports

with deferred_imports():
    from faultline.stages.estimate.report import section


_ESTIMATES = (
    f"candidate:text {with_interval('estimate')} mean_confidence accuracy effect_size "
    "floor method:text thresholded_confidence reference_accuracy separability"
)
_ASSUMPTIONS = (
    "candidate:text effect_size fits_class_mix class:text reference_share candidate_share "
    f"{with_interval('gain')} stopped tied_share tied_possible {with_interval('tied_excess')}"
)

STAGE = Stage(
    name="estimate",
    topic="Accuracy without labels",
    question="new",
    first=True,
    takes_weights=True,  # by only checking that the model still answers
    needs=lambda scope: "" if scope.audit.reference else "a model and its samples",
    outputs=[
        Table("estimates", _ESTIMATES, shareable=True),
        Table("assumptions", _ASSUMPTIONS, shareable=True),
    ],
    section=section,
)
