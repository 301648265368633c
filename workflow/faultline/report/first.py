"""What the cheap stages have to say, while the costly ones still run."""

from dataclasses import dataclass
from pathlib import Path

from faultline.auditing.tables import TableFile
from faultline.report.findings import hear
from faultline.report.headlines import terminal_lines
from faultline.report.page import QUESTIONS, Page, Part
from faultline.report.sources import gather


@dataclass(frozen=True)
class FirstResults:
    """The files of the stages that come first."""

    stages: list[str]
    provenance: Path
    cache: Path
    tables: list[TableFile]
    files: list[Path]

    def lines(self) -> tuple[list[str], list[tuple[str, str]]]:
        """Warnings, and the terminal's lines. The code that makes the final ones makes these."""
        results, stages = gather(self.stages, self.provenance, self.cache, self.tables, self.files)
        found = [one for _, one in hear(results, stages, []).findings]
        parts = {question: Part(title, [], [], []) for question, title in QUESTIONS.items()}
        for stage in stages:
            if stage.section and (section := stage.section(results)):
                parts[stage.question].sections.append(section)
        page = Page(found, parts)
        return page.warnings, terminal_lines(page)
