"""The samples that a perturbation turns wrong: for the report's view, and for a test set."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np

from faultline.auditing.cases import Case, SampleFile
from faultline.auditing.explorer import Explorer
from faultline.auditing.findings import Finding
from faultline.auditing.plan import Plan
from faultline.auditing.results import Results
from faultline.config.scope import Scope
from faultline.data.samples import load_samples
from faultline.models.spec import load_spec
from faultline.stages.robustness.findings import findings
from faultline.stages.robustness.instrumented import load_original
from faultline.stages.robustness.plan import RobustnessPlan
from faultline.stages.robustness.report import failure_card

_MAX_CARDS = 4  # of a set that a finding is about


def _set_of(finding: Finding) -> tuple[str, int]:
    link = finding.evidence[0].parameters
    return link["perturbation"], int(link["severity"])


def view(results: Results, explorer: Explorer) -> list[dict[str, object]]:
    in_findings = {_set_of(item) for item in findings(results) if isinstance(item, Finding)}
    sizes = results.table("robustness/summary").set_index(["perturbation", "severity"])["n"]
    failures = results.table("robustness/failures")
    views = []
    for (name, severity), rows in failures.groupby(["perturbation", "severity"], sort=False):
        saved = rows[rows["after"] != ""].head(_MAX_CARDS if (name, severity) in in_findings else 0)
        cards = [failure_card(row, results.folder / "robustness") for _, row in saved.iterrows()]
        views.append(
            {
                "perturbation": name,
                "severity": str(severity),
                "n": int(sizes[name, severity]),
                "samples": explorer.indices(rows["row"], results.reference),
                "examples": [asdict(card) for card in cards],
            }
        )
    return views


def edited_cases(plan: Plan, results: Results, finding: Finding) -> Iterator[Case]:
    """The failures of the set that it is about, made again from their seeds."""
    name, severity = _set_of(finding)
    model_input = load_spec(Path(plan.spec_file(results.name))).input
    specs = RobustnessPlan(plan, Scope(plan.config, results.name)).specs(name)
    perturb = specs.build(model_input)[name]
    samples = load_samples(Path(plan.samples_file(results.reference)))
    failures = results.table("robustness/failures")
    is_of_set = (failures["perturbation"] == name) & (failures["severity"] == severity)
    for failure in failures[is_of_set].itertuples():
        original = load_original(model_input, samples, samples.rows.index(failure.row))
        edited = perturb(original, severity, failure.seed)
        if isinstance(edited, np.ndarray) and edited.dtype != np.uint8:
            edited = 255 * edited
        yield Case(
            dataset=results.reference,
            row=failure.row,
            class_=failure.true_class,
            edited=SampleFile.of(edited),
        )
