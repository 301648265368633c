"""An audit's `repair` section."""

from pydantic import Field

from faultline.config.section import Name, Section


class Repair(Section):
    """Tries to mend what the findings show, and writes a new model if that is verified."""

    margin: float = Field(default=0.02, ge=0, lt=1)
    """The balanced accuracy that a repair may cost on any dataset. 0.02 is 2 percentage points."""
    hold_out: list[Name] = []
    """Labelled candidates that are kept for a final test. No repair is fitted on them or chosen by
    them."""
