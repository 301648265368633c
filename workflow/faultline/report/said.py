"""What the stages found and left out, each with the question that its stage answers."""

from dataclasses import dataclass

from faultline.auditing.findings import Finding, Question


@dataclass(frozen=True)
class Said:
    findings: list[tuple[Question, Finding]]  # worst first
    unchecked: list[tuple[Question, str]]
