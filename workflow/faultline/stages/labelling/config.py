"""An audit's `labelling` section."""

from pathlib import Path

from pydantic import Field

from faultline.config.section import Section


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
