"""An audit's findings from made-up predictions, with no workflow and no files."""

from dataclasses import is_dataclass

import numpy as np
import pandas as pd
from scipy.special import logit

from builders import results_from
from faultline.auditing.tables import TableFile, frame_of
from faultline.config.verdicts import Requirement
from faultline.data.samples import Samples
from faultline.models.decision import Decision
from faultline.models.outcomes import Outcomes
from faultline.models.predictions import Predictions
from faultline.report.findings import gather_findings
from faultline.runner.outputs import STAGES, TABLES
from faultline.stages.cohort.jobs import cohort_rows
from faultline.stages.comparison.paired import changed_samples, judge_tests, paired_tests
from faultline.stages.performance.disparity import find_disparities
from faultline.stages.performance.gaps import find_gaps
from faultline.stages.performance.intersections import find_intersections, find_overlaps
from faultline.stages.performance.metrics import class_tables, overall_metrics
from faultline.stages.requirements.measures import Measures
from faultline.stages.requirements.plan import Basis, ResolvedRequirement, required_classes
from faultline.stages.requirements.verdicts import check_requirements
from faultline.stages.shift.scores import score_shift_rows
from faultline.stages.thresholds.jobs import threshold_tables

# The tables that requirements are judged on.
MEASURES = ("performance", "classes", "predictive_values", "risk_calibration", "cohort")


def task(truth, logits, ids=None, classes=None, scored=True, **subgroups):
    """Predictions on one task. Each further keyword is a subgroup attribute."""
    y_true = np.asarray(truth)
    rows = list(range(len(y_true)))
    attributes = {name: list(values) for name, values in subgroups.items()}
    samples = Samples("t", rows, [""] * len(rows), subgroups=attributes)
    if not classes:
        n_classes = logits.shape[1]
        classes = ["well", "ill"] if n_classes == 2 else list("abcdefghij")[:n_classes]
    if ids is None:
        ids = np.array(rows)
    return Predictions(samples, y_true, logits, ids, classes, scored=scored)


def hard(truth, right, classes=None, **options):
    """Hard labels, which are the next class where they are wrong."""
    n_classes = len(classes) if classes else 2
    y_pred = np.where(right, truth, np.add(truth, 1)) % n_classes
    return [task(truth, np.eye(n_classes)[y_pred], classes=classes, scored=False, **options)]


def drawn(rng, count, share=0.5, recalls=(0.9, 0.9), **options):
    """Random hard labels of two classes. The positives' share and the recalls may differ by row."""
    y_true = (rng.random(count) < share).astype(int)
    is_right = rng.random(count) < np.where(y_true, recalls[1], recalls[0])
    return hard(y_true, is_right, **options)


def binary_logits(log_odds):
    return np.column_stack([0 * log_odds, log_odds])


def calibrated(rng, count, share=0.5, skill=2.5, temperature=1, **options):
    """Two normal classes, scored by their true log-odds."""
    y_true = (rng.random(count) < share).astype(int)
    log_odds = skill * rng.normal(skill * (y_true - 0.5)) + logit(share)
    return [task(y_true, binary_logits(log_odds * temperature), **options)]


def frame(name, rows=()):
    """The declared table of this name, from dataclasses or from dicts."""
    rows = list(rows)
    columns = TableFile(None, name, TABLES[name].columns).names
    if rows and is_dataclass(rows[0]):
        return frame_of(rows, columns)
    return pd.DataFrame(rows, columns=columns)


def _frames(tables):
    return {name: frame(name, rows) for name, rows in tables.items()}


def _metric_tables(datasets, prevalence):
    overall = [row for name, tasks in datasets.items() for row in overall_metrics(name, tasks)]
    cohort = [
        row for name, tasks in datasets.items() for row in cohort_rows(name, Outcomes.of(tasks))
    ]
    tables = vars(class_tables(datasets.items())) | {"performance": overall, "cohort": cohort}
    return _frames(tables | vars(threshold_tables(datasets.items(), prevalence=prevalence)))


def _requirements_table(require, classes, tables, basis):
    resolved = [
        ResolvedRequirement(requirement, required_classes(requirement, Decision(classes)))
        for requirement in map(Requirement.model_validate, require)
    ]
    measures = Measures(**{name: tables[name] for name in MEASURES})
    checks = check_requirements(resolved, measures, basis)
    return frame("requirements", checks)


def _comparison_tables(datasets, compared):
    tests = []
    changes = []
    for name, tasks in datasets.items():
        tests += paired_tests(name, tasks, compared[name])
        changes += changed_samples(name, tasks, compared[name])
    return _frames({"comparison": judge_tests(tests, margin=0.02), "comparison_samples": changes})


def results_for(
    datasets, compared=None, require=(), only_gaps=False, prevalence=None, **given_tables
):
    """The first dataset is the reference, and `compared` has another model's predictions.

    Each further keyword is a table, in whose name `__` stands for a slash.
    """
    reference = next(iter(datasets))
    audit = {"reference": reference, "shift": {"calibration": "permutation"}}
    outcomes = {name: Outcomes.of(tasks) for name, tasks in datasets.items()}

    empty_by_default = ("estimates", "assumptions", "shift_subgroups", "shift/class_mix")
    tables = {name: frame(name) for name in empty_by_default}
    tables |= {name.replace("__", "/"): pd.DataFrame(rows) for name, rows in given_tables.items()}
    tables |= _frames(find_gaps(outcomes, reference)._asdict())
    tables["disparities"] = frame("disparities", find_disparities(outcomes))
    tables["intersections"] = frame("intersections", find_intersections(outcomes))
    tables["subgroup_overlaps"] = frame("subgroup_overlaps", find_overlaps(outcomes))
    if not only_gaps:
        shifts = score_shift_rows(datasets.items(), len(datasets) - 1)
        tables["score_shifts"] = frame("score_shifts", shifts)
        tables |= _metric_tables(datasets, prevalence)
    if require:
        basis = Basis(reference, has_prevalence=bool(prevalence))
        tables["requirements"] = _requirements_table(
            require, outcomes[reference].classes, tables, basis
        )
    if compared:
        audit["compare"] = "old"
        tables |= _comparison_tables(datasets, compared)
    n_samples = {name: len(tasks[0].ids) for name, tasks in datasets.items()}
    return results_from(tables, audit, samples=n_samples)


def stages_of(results):
    """The stages whose tables `results_for` has made."""
    table_of_stage = {
        "performance": "performance",
        "shift": "gaps",
        "requirements": "requirements",
        "comparison": "comparison",
    }
    return [stage for stage in STAGES if results.has(table_of_stage.get(stage.name, ""))]


def findings_of(results):
    return gather_findings(results, stages_of(results), []).findings


def judged(datasets, **options):
    """The findings on these predictions. The options are those of `results_for`."""
    return findings_of(results_for(datasets, **options))


def serious(findings):
    return [finding for finding in findings if finding.severity != "low"]


def gist(findings):
    return [(finding.kind, finding.severity, finding.subject) for finding in findings]


def saved(folder, tables, **audit):
    """Results whose tables have been through their declared files."""
    files = {}
    for number, (name, rows) in enumerate(tables.items()):
        files[name] = TableFile(folder / f"{number}.csv", name, TABLES[name].columns)
        files[name].write(rows)
    return results_from(files, audit)


def heard(results, stage):
    """One stage's findings, and its lines under "Not checked"."""
    collected = gather_findings(results, [each for each in STAGES if each.name == stage], [])
    return collected.findings, [line for _, line in collected.unchecked]
