"""How right the findings of the planted-fault benchmark are."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.findings import SEVERITIES, Finding
from faultline.stats.proportions import proportion_interval
from studies.experiments.fault_cases import CLASS_OF
from studies.experiments.fault_design import CLASSES, CONTROL, Planted

_REAL_GAP = 0.05  # the bar of a medium finding


def names_the_fault(finding: Finding, planted: Planted) -> bool:
    """The finding must be of the right kind, and point at the right thing."""
    (starved,) = set(CLASSES[planted.data]) - {planted.favoured}
    if planted.fault == "worse_model":  # it is worse everywhere, so any subject is right
        return finding.kind == "regression"
    wanted = {
        "starved_subgroup": {"weak_subgroup": f"kind={list(CLASS_OF[planted.data])[planted.kind]}"},
        "class_prior": {"preferred_class": planted.favoured, "weak_class": starved},
        "shortcut": {"shortcut": "corner mark"},
        "corrupted_site": {"shift": f"{planted.name}.candidate", "weak_subgroup": "site=B"},
        "leakage": {"leakage": f"{planted.name}.reference"},
        "preprocessing": {"preprocessing": f"{planted.name}.reference"},
        "rare_class": {"shift": f"{planted.name}.candidate", "weak_class": planted.favoured},
        CONTROL: {},
    }[planted.fault]
    return wanted.get(finding.kind) in finding.subject.split(" & ")


def weak_kinds(planted: Planted, kinds: Array, predicted: Array) -> set[str]:
    """The subgroups on which the model really is clearly worse than on the rest of their class."""
    names, classes = map(np.array, zip(*CLASS_OF[planted.data].items(), strict=True))
    hits, labels = classes[kinds] == predicted, classes[kinds]
    return {
        f"kind={names[kind]}"
        for kind in np.unique(kinds)
        if (rest := hits[(labels == classes[kind]) & (kinds != kind)]).size
        and rest.mean() - hits[kinds == kind].mean() >= _REAL_GAP
    }


def audit_row(planted: Planted, findings: list[Finding], really_weak: set[str]) -> dict[str, Any]:
    """A finding on a subgroup that a fresh sample shows to be weak is true, and no accusation."""
    serious = [finding for finding in findings if finding.severity != "low"]
    true = [one for one in serious if one.kind == "weak_subgroup" and one.subject in really_weak]
    named = [finding.severity for finding in findings if names_the_fault(finding, planted)]
    return {
        "audit": planted.name,
        "data": planted.data,
        "fault": planted.fault,
        "strength": "" if planted.fault == CONTROL else planted.strength,
        "seed": planted.seed,
        "labelled": planted.labelled,
        "severity": min(named, key=SEVERITIES.index, default=""),
        "found": any(severity != "low" for severity in named),
        "accused": len(serious) > len(true),
        "findings": " | ".join(dict.fromkeys(finding.kind for finding in serious)),
        "variant": planted.variant,
        "confirmed": " | ".join(dict.fromkeys(finding.subject for finding in true)),
    }


def _parts(audits: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    faulty = audits[audits["fault"] != CONTROL]
    for fault, own in (*faulty.groupby("fault", sort=False), ("all", faulty)):
        yield from ((fault, name, rows) for name, rows in own.groupby("strength", sort=False))
        yield fault, "all", own
    yield CONTROL, "all", audits[audits["fault"] == CONTROL]


def recall(audits: pd.DataFrame) -> pd.DataFrame:
    """For a fault, `flagged` counts the audits that name it. For controls, those accused."""
    rows = []
    for fault, strength, own in _parts(audits):
        hits = own["accused" if fault == CONTROL else "found"].to_numpy()
        share = proportion_interval(hits, np.arange(len(hits)))
        rows.append((fault, strength, len(hits), hits.sum(), *share, own["accused"].sum()))
    columns = ["fault", "strength", "audits", "flagged", "share", "low", "high", "accused"]
    return pd.DataFrame(rows, columns=columns)


def estimate_errors(audits: pd.DataFrame) -> pd.DataFrame:
    """Mean absolute errors of both guesses at the candidate's accuracy."""
    errors = audits[["estimate", "mean_confidence"]].sub(audits["accuracy"], axis=0).abs()
    parts = {"all": audits["audit"] != "", "trusted": audits["trusted"]}
    parts |= {"untrusted": ~audits["trusted"]}
    parts |= {fault: audits["fault"] == fault for fault in audits["fault"].unique()}
    rows = [(name, own.sum(), *errors[own].mean()) for name, own in parts.items() if own.any()]
    return pd.DataFrame(rows, columns=["among", "candidates", "estimate_error", "confidence_error"])


def verdicts_of(found: pd.DataFrame, errors: pd.DataFrame) -> list[str]:
    whole, guess = found.query("strength == 'all'").set_index("fault"), errors.iloc[0]
    counts = {row.Index: f"{row.flagged} of {row.audits}" for row in whole.itertuples()}
    named, accused = counts.pop("all"), counts.pop(CONTROL)
    return [
        f"{named} planted faults are named: {'; '.join(f'{k} {v}' for k, v in counts.items())}.",
        f"{accused} controls have a high or medium finding that a fresh sample does not confirm.",
        f"Accuracy without labels is off by {100 * guess['estimate_error']:.1f} points on average, "
        f"and the mean confidence by {100 * guess['confidence_error']:.1f}.",
    ]
