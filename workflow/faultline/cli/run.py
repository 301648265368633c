"""`faultline run`: start the workflow, and end with the verdicts and the gate."""

import re
import sys
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter
from rich.console import Console

from faultline.auditing.findings import FORMAT, Finding, Severity, count_failing
from faultline.errors import FaultlineError
from faultline.layout import ANONYMOUS_REPORT
from faultline.runner.config.reading import read_yaml
from faultline.runner.launch import AuditSummary, Outcome, launch

_GATE_FAILED = 3
_COLOURS = {"high": "red", "medium": "yellow"}


def run(config: Path | None, flags: list[str], fail_on: Severity | None = None) -> int:
    """With no config, the demo."""
    if config:
        read_yaml(config)  # Snakemake would name neither the line nor the cause
    outcome = launch(config, flags, list_steps=True, first=_show_first_results)
    if outcome.errors:
        raise FaultlineError("\n".join(outcome.errors))
    # A run that is not whole may have been a question to Snakemake, such as `--dry-run`.
    if outcome.last_lines and (outcome.exit_code or not outcome.is_whole):
        print("\n".join(outcome.last_lines), file=sys.stderr)
    for name, summary in outcome.audits.items():
        _show_summary(name, summary)
    if outcome.exit_code or not fail_on:
        return outcome.exit_code
    return _apply_gate(outcome, fail_on)


def _apply_gate(outcome: Outcome, fail_on: Severity) -> int:
    if not outcome.is_whole:
        raise FaultlineError(
            "--fail-on needs a whole run. Remove the targets and flags that limit it."
        )
    findings: list[Finding] = []
    for summary in outcome.audits.values():
        findings += FORMAT.validate_json(Path(summary.folder, "findings.json").read_bytes())
    n_failing = count_failing(findings, fail_on)
    print(f"\n{'Failed' if n_failing else 'Passed'}: {n_failing} finding(s) at {fail_on} or worse.")
    return _GATE_FAILED if n_failing else 0


def _printable(line: str) -> str:
    """A name cannot start a line or steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line)


def _show(console: Console, title: str, warnings: list[str], lines: list[tuple[str, str]]) -> None:
    def print_line(text: str, style: str | None) -> None:
        console.print(text, style=style, emoji=False, soft_wrap=True)

    print_line(f"\n{title}", "bold")
    for warning in warnings:
        print_line(f"  Warning: {_printable(warning)}", "bold red")
    for severity, line in lines:
        print_line(f"  {_printable(line)}", _COLOURS.get(severity))


def _show_first_results(
    console: Console, audit: str, results: dict[str, object], time_left: str
) -> None:
    from faultline.report.summary import FirstResults  # slow, and an idle run needs none

    with suppress(Exception):  # the report's job meets the same error, and logs it
        warnings, lines = TypeAdapter(FirstResults).validate_python(results).lines()
        _show(console, f"So far, in the audit {audit}:", warnings, lines)
        ending = f", with {time_left}" if time_left else ""
        console.print(f"The other stages are still running{ending}.\n")


def _show_summary(audit: str, summary: AuditSummary) -> None:
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    _show(console, f"Audit: {audit}", summary.warnings, summary.lines)
    console.print(f"Report: {Path(summary.folder, 'report.html')}", style="bold")
    console.print(f"To share, with no sample in it: {Path(summary.folder, ANONYMOUS_REPORT)}")
