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


def rank(finding: Finding, findings: list[Finding]) -> tuple[int, int, float, int, float]:
    """A key that sorts the worst of `findings` first.

    A cause costs at least what it explains, and one of unknown cost may cost anything.
    """
    kinds = all_kinds()
    kind = kinds[finding.kind]
    tier = kind.priority
    cost = 0.0
    if kind.by_cost:
        tier = min(other.priority for other in kinds.values() if other.by_cost)
        effects = [other for other in findings if _is_caused_by(other, finding, findings)]
        own_cost = 1 if finding.cost is None else finding.cost
        cost = max([own_cost, *(effect.cost or 0 for effect in effects)])
    return SEVERITIES.index(finding.severity), tier, -cost, kind.priority, -finding.effect.low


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
    entries.sort(key=lambda entry: rank(entry.finding, findings))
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


def _is_caused_by(effect: Finding, cause: Finding, findings: list[Finding]) -> bool:
    kind = all_kinds()[cause.kind]
    if effect.kind not in kind.explains:
        return False
    if kind.question != "new":
        return True
    # New data accounts only for what shows in that dataset alone.
    is_there_alone = effect.dataset == cause.dataset and not _occurs_elsewhere(effect, findings)
    return cause.severity != "low" and is_there_alone


def _explains(cause: Finding, effect: Finding, findings: list[Finding]) -> bool:
    if cause.cause and cause.cause == effect.cause:
        return True
    kind = all_kinds()[cause.kind]
    if kind.question == "new":
        if cause.severity != "low" and effect.kind in kind.explains:
            return _is_caused_by(effect, cause, findings)
    elif kind.explains:
        return _is_caused_by(effect, cause, findings)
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
