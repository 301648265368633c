"""Collects every stage's findings, ranks them, and sets them against those that are accepted."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from faultline.auditing.acceptance import Entry, with_acceptance
from faultline.auditing.findings import FORMAT, SEVERITIES, Finding, Question
from faultline.auditing.results import Provenance, Results
from faultline.auditing.stage import Stage
from faultline.auditing.tables import TableFile
from faultline.auditing.tracking import with_ids
from faultline.config.scope import Scope
from faultline.report.causes import is_caused_by
from faultline.stages import all_kinds, all_stages
from faultline.stages.config import Config


class Omission(NamedTuple):
    """Something that was not checked, such as all of a stage that does not run."""

    question: Question
    text: str


@dataclass(frozen=True)
class CollectedFindings:
    findings: list[Finding]  # worst first
    unchecked: list[Omission]
    unused_acceptances: list[str] = field(default_factory=list)  # the ids that no finding has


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
        effects = [other for other in findings if is_caused_by(other, finding, findings)]
        own_cost = 1 if finding.cost is None else finding.cost
        cost = max([own_cost, *(effect.cost or 0 for effect in effects)])
    return SEVERITIES.index(finding.severity), tier, -cost, kind.priority, -finding.effect.low


def gather_findings(
    results: Results, stages: list[Stage], omitted: list[Omission]
) -> CollectedFindings:
    """Ask each stage for its findings, and then let each revise them all."""
    findings: list[Finding] = []
    unchecked = list(omitted)
    for stage in stages:
        if not stage.findings:
            continue
        for item in stage.findings(results):
            if isinstance(item, Finding):
                findings.append(replace(item, stage=stage.name))
            else:
                unchecked.append(Omission(stage.question, item.text))
    for stage in stages:
        if stage.revise:
            findings = list(stage.revise(results, findings))
    findings = list(with_ids(findings))
    return CollectedFindings(sorted(findings, key=lambda each: rank(each, findings)), unchecked)


def collect_findings(
    running: list[str],
    omitted: list[Omission],
    accepted: list[Entry],
    ended: list[str],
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
    judged = [with_acceptance(finding, accepted, ended) for finding in gathered.findings]
    unused = [entry.id for entry in accepted if not any(map(entry.is_about, judged))]
    findings.write_bytes(FORMAT.dump_json(judged, indent=1) + b"\n")
    whole = CollectedFindings(judged, gathered.unchecked, unused)
    collected.write_bytes(COLLECTED_FORMAT.dump_json(whole))


def anonymous_twins(findings: list[Finding], reworded: list[Finding]) -> list[Finding]:
    """The `reworded` findings in the order of `findings`, each with the acceptance of its own.

    An id is a digest of what the finding is about. Where that is withheld, so is the id.
    """

    def key(finding: Finding) -> tuple[str, str, str, float]:
        return finding.kind, finding.severity, finding.dataset, finding.effect.value

    order = sorted(range(len(findings)), key=lambda index: key(findings[index]))
    twins = dict(zip(order, sorted(reworded, key=key), strict=True))
    in_order = []
    for index, finding in enumerate(findings):
        twin = twins[index]
        if (twin.kind, twin.severity) != (finding.kind, finding.severity):
            raise RuntimeError("a finding depends on something that the anonymous report withholds")
        public_id = finding.id if twin.about == finding.about else ""
        in_order.append(replace(twin, id=public_id, acceptance=finding.acceptance))
    return in_order
