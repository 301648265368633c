import json
from pathlib import Path

from faultline.report.page import build_page, render


def write_report(
    audit: str, provenance: Path, warning: list[Path], report: Path, verdicts: Path
) -> None:
    """The tables and figures are read from beside the provenance."""
    sentences = [json.loads(path.read_text()) for path in warning]
    page = build_page(audit, provenance, list(filter(None, sentences)))
    report.write_text(render(page), "utf-8")
    verdicts.write_text(json.dumps({"warnings": page.warnings, "verdicts": page.verdicts}))
