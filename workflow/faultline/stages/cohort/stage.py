"""The cohort stage's tables, which reporting guidelines such as TRIPOD+AI and STARD ask for."""

from faultline.auditing.stage import Stage, Table
from faultline.deferred import deferred_imports

with deferred_imports():
    from faultline.stages.cohort.report import section

STAGE = Stage(
    name="cohort",
    topic="The data's make-up",
    question="good",
    first=True,
    takes_weights=True,  # it counts rows, and estimates nothing
    needs=lambda scope: "" if scope.scored else "a model's predictions",
    outputs=[
        Table(
            "cohort",
            "dataset:text subgroup:text class:text rows share ids labelled labelled_ids",
            shareable=True,
        ),
        Table(
            "flow",
            "dataset:text read not_selected unreadable predicted unlabelled analysed corrected",
            shareable=True,
        ),
    ],
    section=section,
)
