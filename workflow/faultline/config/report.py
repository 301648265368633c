"""An audit's `report` section."""

from pydantic import Field

from faultline.config.section import Section


class Report(Section):
    images: int = Field(default=1000, ge=0, le=2000)
    """The most samples whose content the explorer holds. Its counts always cover all."""
    anonymous: bool = False
    """Write no report with samples: report.html is then the same as report-anonymous.html."""
