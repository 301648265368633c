"""Scores each audit's findings against the fault that was planted in it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.findings import FORMAT, SEVERITIES, Finding
from faultline.auditing.tables import TableFile, write_result
from faultline.models.network import Network
from faultline.models.spec import load_spec
from faultline.stats.proportions import proportion_interval
from studies.common.design import CASE_TABLE
from studies.common.results import Row, write_summary, write_verdicts
from studies.config import FaultsExperiment
from studies.faults.data import CLASS_OF_KIND, FRESH_FILE, starved_kind_name
from studies.faults.design import CLASSES, CONTROL, PlantedFault, planted_faults

_MIN_REAL_GAP = 0.05  # the bar of a medium finding
_ESTIMATE_COLUMNS = ["estimate", "mean_confidence", "effect_size"]


def read_findings(path: Path) -> list[Finding]:
    return FORMAT.validate_json(path.read_bytes())


def names_the_fault(finding: Finding, planted: PlantedFault) -> bool:
    """Whether the finding is of the right kind, and points at the right thing."""
    if planted.fault == "worse_model":  # it is worse everywhere, so any subject is right
        return finding.kind == "regression"
    (other_class,) = set(CLASSES[planted.data]) - {planted.target_class}
    reference = f"{planted.name}.reference"
    candidate = f"{planted.name}.candidate"
    subject_by_kind = {
        "starved_subgroup": dict.fromkeys(
            ("weak_subgroup", "underrepresented"), f"kind={starved_kind_name(planted)}"
        ),
        "class_prior": {
            "preferred_class": planted.target_class,
            "weak_class": other_class,
            "underrepresented": other_class,
        },
        "shortcut": {"shortcut": "corner mark"},
        "corrupted_site": {"shift": candidate, "weak_subgroup": "site=B"},
        "leakage": {"leakage": reference},
        "preprocessing": {"preprocessing": reference},
        "rare_class": {"shift": candidate, "weak_class": planted.target_class},
        CONTROL: {},
    }[planted.fault]
    kind = "shift" if finding.kind == "score_shift" else finding.kind
    return subject_by_kind.get(kind) in finding.subject.split(" & ")


def _predicted_classes(planted: PlantedFault, logits: Array) -> Array:
    return np.array(CLASSES[planted.data])[(logits[:, 0] > 0).astype(int)]


def _truly_weak_subgroups(planted: PlantedFault, case: Path, spec_file: Path) -> set[str]:
    """The kinds on which the model is clearly worse than on the rest of their class."""
    with np.load(case / FRESH_FILE) as fresh:
        images = fresh["pixels"][..., None].astype(np.float32)
        kinds = fresh["kinds"]
    if not len(kinds):
        return set()
    spec = load_spec(spec_file)
    logits = Network(spec).run(spec.input.feed(list(images)))[0]
    class_of_kind = CLASS_OF_KIND[planted.data]
    y_true = np.array(list(class_of_kind.values()))[kinds]
    correct = y_true == _predicted_classes(planted, logits)

    weak = set()
    for kind, (name, label) in enumerate(class_of_kind.items()):
        within = correct[kinds == kind]
        rest = correct[(y_true == label) & (kinds != kind)]
        if within.size and rest.size and rest.mean() - within.mean() >= _MIN_REAL_GAP:
            weak.add(f"kind={name}")
    return weak


def score_audit(planted: PlantedFault, findings: list[Finding], truly_weak: set[str]) -> Row:
    """A finding on a subgroup that fresh images show to be weak is true, and no false alarm."""
    serious = [finding for finding in findings if finding.severity != "low"]
    confirmed = [
        finding
        for finding in serious
        if finding.kind == "weak_subgroup" and finding.subject in truly_weak
    ]
    severities = [finding.severity for finding in findings if names_the_fault(finding, planted)]
    return {
        "audit": planted.name,
        "data": planted.data,
        "fault": planted.fault,
        "strength": "" if planted.fault == CONTROL else planted.strength,
        "seed": planted.seed,
        "labelled": planted.labelled,
        "severity": min(severities, key=SEVERITIES.index, default=""),
        "found": any(severity != "low" for severity in severities),
        "accused": len(serious) > len(confirmed),
        "findings": " | ".join(dict.fromkeys(finding.kind for finding in serious)),
        "variant": planted.variant,
        "confirmed": " | ".join(dict.fromkeys(finding.subject for finding in confirmed)),
    }


def _by_fault_and_strength(audits: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    faulty = audits[audits["fault"] != CONTROL]
    for fault, of_fault in (*faulty.groupby("fault", sort=False), ("all", faulty)):
        for strength, group in of_fault.groupby("strength", sort=False):
            yield fault, strength, group
        yield fault, "all", of_fault
    yield CONTROL, "all", audits[audits["fault"] == CONTROL]


def recall_table(audits: pd.DataFrame) -> pd.DataFrame:
    """For a fault, `flagged` counts the audits that name it. For controls, the false alarms."""
    rows = []
    for fault, strength, group in _by_fault_and_strength(audits):
        flagged = group["accused" if fault == CONTROL else "found"].to_numpy()
        share, low, high = proportion_interval(flagged, np.arange(len(flagged)))
        rows.append(
            {
                "fault": fault,
                "strength": strength,
                "audits": len(flagged),
                "flagged": flagged.sum(),
                "share": share,
                "low": low,
                "high": high,
                "accused": group["accused"].sum(),
            }
        )
    return pd.DataFrame(rows)


def estimate_errors(audits: pd.DataFrame) -> pd.DataFrame:
    """The mean absolute errors of both estimates of the candidate's accuracy."""
    errors = audits[["estimate", "mean_confidence"]].sub(audits["accuracy"], axis=0).abs()
    groups = {"all": errors}
    for fault, group in errors.groupby(audits["fault"], sort=False):
        groups[fault] = group
    return pd.DataFrame(
        {
            "among": name,
            "candidates": len(group),
            "estimate_error": group["estimate"].mean(),
            "confidence_error": group["mean_confidence"].mean(),
        }
        for name, group in groups.items()
        if len(group)
    )


def _verdicts(recall: pd.DataFrame, errors: pd.DataFrame) -> list[str]:
    totals = recall.query("strength == 'all'")
    counts = {row.fault: f"{row.flagged} of {row.audits}" for row in totals.itertuples()}
    named = counts.pop("all")
    accused = counts.pop(CONTROL)
    by_fault = "; ".join(f"{fault} {count}" for fault, count in counts.items())
    overall = errors.iloc[0]
    return [
        f"{named} planted faults are named: {by_fault}.",
        f"{accused} controls have a high or medium finding that a fresh sample does not confirm.",
        f"Accuracy without labels is off by {100 * overall['estimate_error']:.1f} points on "
        f"average, and the mean confidence by {100 * overall['confidence_error']:.1f}.",
    ]


def score_faults(
    experiment: FaultsExperiment,
    seed: int,
    findings: list[Path],
    cases: list[Path],
    scores: list[Path],
    specs: list[Path],
    audit_estimates: list[TableFile],
    audits: Path,
    recall: list[Path],
    estimates: list[Path],
    verdicts: Path,
) -> None:
    """Each list of inputs has a file for each audit, in the order of `planted_faults`."""
    rows = []
    for index, planted in enumerate(planted_faults(experiment, seed)):
        truly_weak: set[str] = set()
        if planted.fault == CONTROL:
            truly_weak = _truly_weak_subgroups(planted, cases[index], specs[index])
        row = score_audit(planted, read_findings(findings[index]), truly_weak)
        # The audit may not have seen these labels.
        y_true = pd.read_csv(cases[index] / CASE_TABLE).query("role == 'candidate'")["label"]
        y_pred = _predicted_classes(planted, np.load(scores[index]))
        row["accuracy"] = np.mean(y_pred == y_true)
        row.update(audit_estimates[index].read().iloc[0][_ESTIMATE_COLUMNS])
        rows.append(row)

    table = pd.DataFrame(rows)
    shares = recall_table(table)
    errors = estimate_errors(table)
    write_result(table, audits)
    write_summary(shares, recall)
    write_summary(errors, estimates)
    write_verdicts(_verdicts(shares, errors), verdicts)
