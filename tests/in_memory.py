"""An audit's verdicts from made-up predictions, with no workflow and no files."""

import numpy as np
import pandas as pd
from scipy.special import logit

from builders import results_from
from faultline.auditing.tables import TableFile
from faultline.config.verdicts import Requirement
from faultline.data.samples import Samples
from faultline.models.decision import Decision
from faultline.models.outcomes import Outcomes
from faultline.models.predictions import Predictions
from faultline.report.findings import hear
from faultline.runner.outputs import STAGES, TABLES
from faultline.stages.comparison import paired
from faultline.stages.performance.gaps import gaps
from faultline.stages.performance.overall import performance
from faultline.stages.performance.tables import class_tables
from faultline.stages.requirements.planning import classes_of
from faultline.stages.requirements.verdicts import judge


def task(truth, logits, ids=None, classes=None, scored=True, **subgroups):
    truth, rows = np.asarray(truth), list(range(len(truth)))
    samples = Samples(
        "t", rows, [""] * len(rows), subgroups={k: list(v) for k, v in subgroups.items()}
    )
    classes = classes or (
        ["well", "ill"] if logits.shape[1] == 2 else list("abcdefghij")[: logits.shape[1]]
    )
    return Predictions(
        samples, truth, logits, np.array(rows) if ids is None else ids, classes, scored=scored
    )


def hard(truth, right, classes=None, **options):
    """Hard labels, which are the next class where they are wrong."""
    count = len(classes or "ab")
    said = np.where(right, truth, np.add(truth, 1)) % count
    return [task(truth, np.eye(count)[said], classes=classes, scored=False, **options)]


def drawn(rng, count, share=0.5, recalls=(0.9, 0.9), **options):
    """Of two classes. The share and the recalls may differ by row."""
    truth = (rng.random(count) < share).astype(int)
    return hard(truth, rng.random(count) < np.where(truth, recalls[1], recalls[0]), **options)


def calibrated(rng, count, share=0.5, skill=2.5, temperature=1, **options):
    """Two normal classes, scored by their true log-odds."""
    truth = (rng.random(count) < share).astype(int)
    odds = skill * rng.normal(skill * (truth - 0.5)) + logit(share)
    return [task(truth, np.column_stack([0 * odds, odds * temperature]), **options)]


def frame(name, rows=()):
    return pd.DataFrame(list(rows), columns=TableFile(None, name, TABLES[name].columns).names)


def results_for(datasets, rival=None, require=(), only_gaps=False, **tables):
    """The first dataset is the reference. `__` in a table's name stands for a slash."""
    reference, audit = next(iter(datasets)), {"shift": {"calibration": "permutation"}}
    tables = {name.replace("__", "/"): pd.DataFrame(own) for name, own in tables.items()}
    tables |= {
        name: frame(name)
        for name in ("estimates", "assumptions", "shift_subgroups", "shift/class_mix")
        if name not in tables
    }
    outcomes = {name: Outcomes.of(tasks) for name, tasks in datasets.items()}
    tables["gaps"], tables["class_gaps"] = gaps(outcomes, reference)
    if not only_gaps:
        tables |= {name: frame(name, rows) for name, rows in class_tables(datasets.items()).items()}
        overall = ([name, *row] for name, tasks in datasets.items() for row in performance(tasks))
        tables["performance"] = frame("performance", overall)
    if require:
        decision = Decision(outcomes[reference].classes)
        asked = [
            (one, classes_of(one, decision)) for one in map(Requirement.model_validate, require)
        ]
        tables["requirements"] = frame(
            "requirements", judge(asked, tables["performance"], tables["classes"])
        )
    if rival:
        pairs, audit["compare"] = [(name, datasets[name], rival[name]) for name in datasets], "old"
        tables["comparison"] = paired.decide(
            [r for one in pairs for r in paired.differences(*one)], 0.02
        )
        tables["comparison_samples"] = frame(
            "comparison_samples", (r for one in pairs for r in paired.changed(*one))
        )
    sizes = {name: len(outcome.ids) for name, outcome in outcomes.items()}
    return results_from(tables, audit | {"reference": reference}, samples=sizes)


def stages_of(results):
    needed = {
        "performance": "performance",
        "shift": "gaps",
        "requirements": "requirements",
        "comparison": "comparison",
    }
    return [stage for stage in STAGES if results.has(needed.get(stage.name, ""))]


def findings_of(results):
    return [one for _, one in hear(results, stages_of(results), []).findings]


def judged(datasets, **options):
    return findings_of(results_for(datasets, **options))


def serious(findings):
    return [one for one in findings if one.severity != "low"]


def gist(findings):
    return [(one.kind, one.severity, one.subject) for one in findings]


def saved(folder, tables, **audit):
    """Results whose tables have been through their declared files."""
    files = {
        name: TableFile(folder / f"{n}.csv", name, TABLES[name].columns)
        for n, name in enumerate(tables)
    }
    for name, rows in tables.items():
        files[name].write(rows)
    return results_from(files, audit)


def heard(results, stage):
    """One stage's findings, and its lines under "Not checked"."""
    said = hear(results, [one for one in STAGES if one.name == stage], [])
    return [one for _, one in said.findings], [line for _, line in said.unchecked]
