"""The gate of `--fail-on`. It reads the findings' severities, and nothing else."""

from collections.abc import Iterable

from faultline.auditing.findings import SEVERITIES, Severity


def count_failing(severities: Iterable[Severity], fail_on: Severity) -> int:
    return sum(SEVERITIES.index(severity) <= SEVERITIES.index(fail_on) for severity in severities)
