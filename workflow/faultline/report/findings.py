"""Collects every stage's findings, ranks them, and groups those that have one cause."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from faultline.auditing.findings import FORMAT, SEVERITIES, Finding, Question
from faultline.auditing.results import Provenance, Results
from faultline.auditing.stage import Stage
from faultline.auditing.tables import TableFile
from faultline.config.scope import Scope
from faultline.stages import all_kinds, all_stages
from faultline.stages.config import Config


class StageFinding(NamedTuple):
    question: Question  # the one that its stage answers
    finding: Finding


class Omission(NamedTuple):
    """Something that was not checked, such as all of a stage that does not run."""

    question: Question
    text: str


@dataclass(frozen=True)
class CollectedFindings:
    findings: list[StageFinding]  # worst first
    unchecked: list[Omission]

    def plain_findings(self) -> list[Finding]:
        return [finding for _, finding in self.findings]


COLLECTED_FORMAT = TypeAdapter(CollectedFindings)


def load_results(
    provenance_file: Path, cache: Path, tables: list[TableFile], files: list[Path]
) -> Results:
    provenance = Provenance.model_validate_json(provenance_file.read_bytes())
    ((audit_name, recorded_audit),) = provenance.config["audits"].items()
    # A stage that is off is recorded as null, which in a config would turn it on with its defaults.
    audit = {key: value for key, value in recorded_audit.items() if value is not None}
    config = Config.model_validate(provenance.config | {"audits": {audit_name: audit}})
    return Results(
        scope=Scope(config, audit_name),
        provenance=provenance,
        tables={table.name: table for table in tables},
        folder=provenance_file.parent,
        cache=cache,
        files=files,
    )


def stages_named(names: list[str]) -> list[Stage]:
    return [stage for stage in all_stages() if stage.name in names]


def rank(finding: Finding) -> tuple[int, int, float]:
    """A key that sorts the worst first."""
    priority = all_kinds()[finding.kind].priority
    return SEVERITIES.index(finding.severity), priority, -finding.effect.low


def gather_findings(
    results: Results, stages: list[Stage], omitted: list[Omission]
) -> CollectedFindings:
    """Ask each stage for its findings, and then let each revise them all."""
    questions: list[Question] = []
    findings: list[Finding] = []
    unchecked = list(omitted)
    for stage in stages:
        if not stage.findings:
            continue
        for item in stage.findings(results):
            if isinstance(item, Finding):
                questions.append(stage.question)
                findings.append(item)
            else:
                unchecked.append(Omission(stage.question, item.text))
    for stage in stages:
        if stage.revise:
            findings = list(stage.revise(results, findings))
    entries = [StageFinding(*pair) for pair in zip(questions, findings, strict=True)]
    entries.sort(key=lambda entry: rank(entry.finding))
    return CollectedFindings(entries, unchecked)


def collect_findings(
    running: list[str],
    omitted: list[Omission],
    cache: Path,
    provenance: Path,
    tables: list[TableFile],
    files: list[Path],
    findings: Path,
    collected: Path,
) -> None:
    """The job that writes findings.json, and a fuller copy for the report."""
    results = load_results(provenance, cache, tables, files)
    gathered = gather_findings(results, stages_named(running), omitted)
    findings.write_bytes(FORMAT.dump_json(gathered.plain_findings(), indent=1) + b"\n")
    collected.write_bytes(COLLECTED_FORMAT.dump_json(gathered))


def group_by_cause(findings: list[Finding]) -> list[list[int]]:
    """Group the indices of the findings that probably have one cause.

    The findings are worst first. So is each group, and so are the groups.
    """
    groups: list[list[int]] = []
    for index, finding in enumerate(findings):
        for group in groups:
            worst = findings[group[0]]
            if _explains(worst, finding, findings) or _explains(finding, worst, findings):
                group.append(index)
                break
        else:
            groups.append([index])
    return groups


def _explains(cause: Finding, effect: Finding, findings: list[Finding]) -> bool:
    if cause.cause and cause.cause == effect.cause:
        return True
    explained_kinds = all_kinds()[cause.kind].explains
    if cause.kind == "shift":
        # A shift accounts only for what shows in the shifted dataset alone.
        if cause.severity != "low" and effect.kind in explained_kinds:
            return effect.dataset == cause.dataset and not _occurs_elsewhere(effect, findings)
    elif explained_kinds:
        return effect.kind in explained_kinds
    return _share_subject(cause, effect)


def _occurs_elsewhere(finding: Finding, findings: list[Finding]) -> bool:
    return any(
        other.subject == finding.subject and other.dataset != finding.dataset for other in findings
    )


def _share_subject(first: Finding, second: Finding) -> bool:
    """Whether both are about one class or one subgroup attribute. One dataset does not count."""
    if not first.subject or first.subject == first.dataset:
        return False
    if {first.kind, second.kind} <= {"weak_subgroup", "disparity"}:
        return first.subject.partition("=")[0] == second.subject.partition("=")[0]
    return first.subject == second.subject
