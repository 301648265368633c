"""Runs each seeded audit in full and adaptively, and compares their calls and findings."""

from collections.abc import Iterator
from typing import get_args

import pandas as pd

from faultline.auditing.findings import Effect, Finding
from faultline.stages.regions.stage import grade_preference
from faultline.stages.robustness.stage import grade_fragility
from studies.common.results import Measurements, Row
from studies.common.timing import Workspace
from studies.config import Sampling
from studies.sampling.recording import Recording
from studies.sampling.replay import MAX_DROP, Mode, ReplayedAudit, breaking_point_table

_FIRST_SEED = 2000  # the sampler was tuned on lower ones
_N_REGION_HEADS = 3  # each head asks for its own virtual images, which take a minute to record
_SAME = "same"
_WITHIN_NOISE = "within noise"
_DIFFERENT = "different"


def _topic(finding: Finding) -> str:
    """An audit has at most one finding on each."""
    return "unnoticed" if "no warning" in finding.title else finding.kind


def _standard_error(finding: Finding) -> float:
    return (finding.effect.value - finding.effect.low) / 1.96


def _nearby_grades(finding: Finding) -> set[str]:
    """Its grades if its effect were a standard error lower or higher. No finding counts as low."""
    grades: set[str] = {finding.severity}
    effect = finding.effect
    for step in (-_standard_error(finding), _standard_error(finding)):
        moved = Effect("", effect.value + step, effect.low + step, effect.high + step)
        if finding.kind == "preferred_class":
            grades.add(grade_preference(moved))
        elif moved.value <= MAX_DROP or moved.low <= 0:
            grades.add("low")
        else:
            grades.add(grade_fragility(moved, unnoticed=_topic(finding) == "unnoticed"))
    return grades


def _compare_findings(full: Finding | None, adaptive: Finding | None) -> str:
    full_grade = full.severity if full else "low"
    adaptive_grade = adaptive.severity if adaptive else "low"
    if full_grade == adaptive_grade == "low":
        return _SAME
    if not full or adaptive_grade not in _nearby_grades(full):
        return _DIFFERENT
    if adaptive and adaptive_grade != "low" and adaptive.subject != full.subject:
        tied = abs(adaptive.effect.value - full.effect.value) <= _standard_error(full)
        return _WITHIN_NOISE if tied and full.kind == "fragile" else _DIFFERENT
    return _SAME if adaptive_grade == full_grade else _WITHIN_NOISE


def agreement(full: list[Finding], adaptive: list[Finding]) -> str:
    """The worst over the findings. Noise is one standard error of the full run's effect."""
    full_by_topic = {_topic(finding): finding for finding in full}
    adaptive_by_topic = {_topic(finding): finding for finding in adaptive}
    outcomes = [
        _compare_findings(full_by_topic.get(topic), adaptive_by_topic.get(topic))
        for topic in full_by_topic | adaptive_by_topic
    ]
    return max(outcomes, key=[_SAME, _WITHIN_NOISE, _DIFFERENT].index, default=_SAME)


def _describe(findings: list[Finding]) -> str:
    return "; ".join(
        f"{finding.severity} {finding.subject} {finding.effect.value:.3f}" for finding in findings
    )


def _compare_modes(recording: Recording, seed: int) -> Row:
    audit = ReplayedAudit(recording, seed)
    region_audit = ReplayedAudit(recording, _FIRST_SEED + (seed - _FIRST_SEED) % _N_REGION_HEADS)
    row: Row = {"seed": seed, "task": audit.task}
    findings = {}
    points = {}
    for mode in get_args(Mode):
        runs = {"robustness": audit.robustness(mode)}
        if recording.kind == "image":
            runs["regions"] = region_audit.regions(mode, seed)
        for stage, run in runs.items():
            row[f"{mode}_{stage}"] = run.model_calls
        row[f"{mode}_search"] = audit.search_calls(mode)
        findings[mode] = [finding for run in runs.values() for finding in run.findings]
        points[mode] = breaking_point_table(runs["robustness"])

    full_points = points["full"]["breaking_point"].fillna(0)
    same = full_points == points["adaptive"]["breaking_point"].fillna(0)
    settled = points["adaptive"]["status"] != "open"
    return row | {
        "agreement": agreement(findings["full"], findings["adaptive"]),
        "serious": sum(finding.severity != "low" for finding in findings["full"]),
        "points": len(same),
        "points_same": same.sum(),
        "settled": settled.sum(),
        "settled_same": (same & settled).sum(),
        "full found": _describe(findings["full"]),
        "adaptive found": _describe(findings["adaptive"]),
    }


def _verdicts(domain: str, audits: pd.DataFrame) -> Iterator[str]:
    totals = audits.sum(numeric_only=True)
    stages = [stage for stage in ("robustness", "regions", "search") if f"full_{stage}" in totals]
    full = pd.Series({stage: totals[f"full_{stage}"] for stage in stages})
    adaptive = pd.Series({stage: totals[f"adaptive_{stage}"] for stage in stages})
    by_stage = ", ".join(f"{stage} {share:.1%}" for stage, share in (adaptive / full).items())
    yield (
        f"{domain}: {adaptive.sum() / len(audits):,.0f} of {full.sum() / len(audits):,.0f} calls "
        f"an audit, {adaptive.sum() / full.sum():.1%} ({by_stage})."
    )
    counts = ", ".join(
        f"{n} {outcome}" for outcome, n in audits["agreement"].value_counts().items()
    )
    yield f"{domain}: audits with {totals['serious']} high and medium findings: {counts}."
    yield (
        f"{domain}: the same breaking point in {totals['points_same']} of {totals['points']}, and "
        f"in {totals['settled_same']} of the {totals['settled']} that are shown as settled."
    )


def measure(settings: Sampling, workspace: Workspace) -> Measurements:
    tables = {}
    verdicts: list[str] = []
    for domain in settings.domains:
        recording = Recording(domain, workspace.folders, workspace.kept)
        seeds = range(_FIRST_SEED, _FIRST_SEED + settings.audits)
        tables[domain] = pd.DataFrame([_compare_modes(recording, seed) for seed in seeds])
        verdicts += _verdicts(domain, tables[domain])
    return Measurements(pd.concat(tables, names=["domain"]).reset_index(level=0), verdicts)
