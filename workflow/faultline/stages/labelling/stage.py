"""The labelling stage: a few well-chosen labels measure the model on new data."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import Field

from faultline.auditing.stage import CacheFile, Sheet, Stage, Table, with_interval
from faultline.config.scope import Scope
from faultline.config.section import Section
from faultline.deferred import deferred_imports

with deferred_imports():
    from faultline.stages.labelling.findings import findings
    from faultline.stages.labelling.plan import preview
    from faultline.stages.labelling.report import section, select

REQUEST_FILE = "labelling/request.json"  # in the audit's cache


class Labelling(Section):
    """Chooses samples of each candidate for people to label, and measures the model on them."""

    path_keys = ("answers",)

    budget: int = Field(default=50, ge=1, le=100_000)
    """Samples to label in each candidate. A larger budget keeps the labels already given."""
    answers: str = Field(default="annotations", min_length=1)
    """The folder that keeps the labels, in `labels.db`. Never inside `results`."""
    set_aside: int = Field(default=0, ge=0)
    """How many labelled samples have left the datasets for good. The run stops if more of the
    stored labels have no sample."""

    @property
    def store(self) -> Path:
        return Path(self.answers, "labels.db")


def _problems(scope: Scope) -> Iterator[str]:
    if scope.config.is_in_results(scope.settings(Labelling).store):
        yield (
            "labelling.answers: lies inside `results`, where a clean-up would delete people's "
            "work. Move one of them."
        )


_MEASURES = with_interval(
    "accuracy", "balanced_accuracy", "recall", "specificity", "precision", "npv"
)


STAGE = Stage(
    name="labelling",
    topic="Accuracy on new data, from a few labels",
    question="new",
    settings=Labelling,
    first=True,
    needs=lambda scope: scope.lacks_new_data(),
    problems=_problems,
    outputs=[
        Sheet("labelling"),
        Table("labelled_samples", "dataset:text row label:text predicted:text weight"),
        Table(
            "labelled_measures",
            f"dataset:text subgroup:text class:text n {_MEASURES}",
            shareable=True,
        ),
        Table(
            "labelled_verdicts",
            f"candidate:text waiting answered labelled {with_interval('accuracy')} class:text "
            f"measure:text value others_value {with_interval('gap')} verdict severity more_labels",
            shareable=True,
        ),
        Table("label_conflicts", "dataset:text row label:text table_label:text"),
        CacheFile(REQUEST_FILE),
    ],
    preview=preview,
    findings=findings,
    section=section,
    select=select,
)
