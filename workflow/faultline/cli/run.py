"""`faultline run`: start the workflow, and end with the verdicts and the gate."""

import sys
from pathlib import Path

from rich.console import Console

from faultline.auditing.findings import FORMAT, Finding, Severity, is_at_least
from faultline.cli.junit import write_findings, write_unfinished
from faultline.cli.terminal import plain_console, printable, show
from faultline.config.reading import read_yaml
from faultline.errors import FaultlineError, counted
from faultline.layout import ANONYMOUS_FINDINGS, ANONYMOUS_REPORT
from faultline.runner.launch import AuditSummary, Outcome, Summary, launch

_GATE_FAILED = 3


def run(
    config: Path | None,
    flags: list[str],
    fail_on: Severity | None = None,
    junit: Path | None = None,
) -> int:
    """With no config, the demo."""
    if junit:
        write_unfinished(junit)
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
    if outcome.exit_code or not (fail_on or junit):
        return outcome.exit_code
    if not outcome.is_whole:
        flag = "--fail-on" if fail_on else "--junit"
        raise FaultlineError(
            f"{flag} needs a whole run. Remove the targets and flags that limit it."
        )
    if junit:
        write_findings(_read_findings(outcome, ANONYMOUS_FINDINGS), fail_on or "high", junit)
    return _apply_gate(_read_findings(outcome, "findings.json"), fail_on) if fail_on else 0


def _read_findings(outcome: Outcome, file: str) -> dict[str, list[Finding]]:
    return {
        name: FORMAT.validate_json(Path(summary.folder, file).read_bytes())
        for name, summary in outcome.audits.items()
    }


def _apply_gate(audits: dict[str, list[Finding]], fail_on: Severity) -> int:
    """It reads the findings, and nothing else."""
    findings = [(audit, finding) for audit, listed in audits.items() for finding in listed]
    severe = [pair for pair in findings if is_at_least(pair[1].severity, fail_on)]
    failing = [(audit, finding) for audit, finding in severe if finding.fails(fail_on)]
    verdict = f"{counted(len(failing), 'finding')} at {fail_on} or worse"
    if n_accepted := len(severe) - len(failing):
        verdict += f", beside {n_accepted} accepted"
    print(f"\n{'Failed' if failing else 'Passed'}: {verdict}.")
    for audit, finding in failing:
        where = f" in {audit}" if len(audits) > 1 else ""
        print(printable(f"  {finding.id}{where}: {finding.grade}"))
    if failing:
        print("To let a known one pass: faultline accept CONFIG ID --reason TEXT")
    return _GATE_FAILED if failing else 0


def _show_first_results(console: Console, audit: str, summary: Summary, time_left: str) -> None:
    show(console, f"So far, in the audit {audit}:", summary.warnings, summary.lines)
    ending = f", with {time_left}" if time_left else ""
    console.print(f"The other stages are still running{ending}.\n")


def _show_summary(audit: str, summary: AuditSummary) -> None:
    console = plain_console()
    show(console, f"Audit: {audit}", summary.warnings, summary.lines)
    console.print(f"Report: {Path(summary.folder, 'report.html')}", style="bold")
    console.print(f"To share, with no sample in it: {Path(summary.folder, ANONYMOUS_REPORT)}")
