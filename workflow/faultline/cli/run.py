"""`faultline run`: start the workflow, and end with the verdicts."""

import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from rich.console import Console

from faultline.auditing.findings import FORMAT, Severity, count_failing
from faultline.errors import FaultlineError
from faultline.layout import ANONYMOUS_REPORT
from faultline.runner.config.reading import read_yaml
from faultline.runner.launch import launch

_GATE_FAILED = 3
_COLOURS = {"high": "red", "medium": "yellow"}


def run(config: Path | None, flags: list[str], fail_on: Severity | None = None) -> int:
    """With no config, the demo."""
    if config:
        read_yaml(config)  # Snakemake would name neither the line nor the cause
    outcome = launch(config, flags, list_steps=True, first=_show_first)
    if outcome.errors:
        raise FaultlineError("\n".join(outcome.errors))
    if outcome.other and (outcome.code or not outcome.whole):  # or a question to Snakemake
        print("\n".join(outcome.other), file=sys.stderr)
    for name, said in outcome.audits.items():
        _conclude(name, said)
    if outcome.code or not fail_on:
        return outcome.code
    if not outcome.whole:
        raise FaultlineError(
            "--fail-on needs a whole run. Remove the targets and flags that limit it."
        )
    files = [Path(verdict["folder"], "findings.json") for verdict in outcome.audits.values()]
    findings = [finding for file in files for finding in FORMAT.validate_json(file.read_bytes())]
    failing = count_failing(findings, fail_on)
    print(f"\n{'Failed' if failing else 'Passed'}: {failing} finding(s) at {fail_on} or worse.")
    return _GATE_FAILED if failing else 0


def _plain(line: str) -> str:
    """A name cannot start a line or steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line)


def _show(console: Console, title: str, warnings: list[str], lines: list[tuple[str, str]]) -> None:
    plain: dict[str, Any] = {"emoji": False, "soft_wrap": True}
    console.print(f"\n{title}", style="bold", **plain)
    for warning in warnings:
        console.print(f"  Warning: {_plain(warning)}", style="bold red", **plain)
    for tone, line in lines:
        console.print(f"  {_plain(line)}", style=_COLOURS.get(tone), **plain)


def _show_first(console: Console, audit: str, results: dict[str, Any], left: str) -> None:
    from faultline.report.first import FirstResults  # slow to import, and an idle run needs none

    with suppress(Exception):  # the report's job meets the same error, and logs it
        said = TypeAdapter(FirstResults).validate_python(results).lines()
        _show(console, f"So far, in the audit {audit}:", *said)
        console.print(f"The other stages are still running{f', with {left}' * bool(left)}.\n")


def _conclude(audit: str, said: dict[str, Any]) -> None:
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    _show(console, f"Audit: {audit}", said["warnings"], said["lines"])
    console.print(f"Report: {Path(said['folder'], 'report.html')}", style="bold")
    console.print(f"To share, with no sample in it: {Path(said['folder'], ANONYMOUS_REPORT)}")
