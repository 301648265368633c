"""The finding on calibration. For two classes, it says which way the risk errs."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from faultline.auditing import grading
from faultline.auditing.findings import (
    Chart,
    Effect,
    Finding,
    Severity,
    evidence,
)
from faultline.auditing.harm.evidence import effect_in
from faultline.auditing.results import Results
from faultline.auditing.tracking import problem_name
from faultline.errors import joined
from faultline.stages.performance.stage import (
    MISCALIBRATED,
)
from faultline.stages.performance.views import has_calibration_view

_MAX_NAMES = 8  # of further datasets in a summary


def miscalibration(results: Results) -> Iterator[Finding]:
    """At most one finding, on the first of the datasets where it is most severe."""
    risks = results.table("risk_calibration").query("subgroup == 'all'").set_index("dataset")
    tests = results.table("calibration_error").set_index("dataset", drop=False)
    grades: dict[str, Severity] = {}
    for dataset, test in tests.iterrows():
        risk = risks.loc[dataset] if dataset in risks.index else None
        by_error = MISCALIBRATED.grade(test["error_low"], test["error_at_own_mix_low"])
        if risk is not None and risk["far_off"]:
            grades[dataset] = "medium" if risk["far_off_at_own_mix"] else by_error
        elif test["clear"]:
            grades[dataset] = by_error
    if not grades:
        return
    severity = grading.worst(grades.values())
    dataset = next(name for name, grade in grades.items() if grade == severity)
    test = tests.loc[dataset]

    finding = _on_confidence(test, severity)
    if dataset in risks.index and _errs_in_the_large(risks.loc[dataset], test):
        finding = _on_risk(finding, risks.loc[dataset], test)
    if others := [name for name in grades if name != dataset]:
        summary = f"{finding.summary} It is also off on {joined(others, _MAX_NAMES)}."
        finding = replace(finding, summary=summary)
    covers = [
        effect_in(tests.loc[name], "error", problem_name("calibration error", "", name))
        for name, grade in grades.items()
        if grade == severity
    ]
    if has_calibration_view(results):
        link = evidence("See its samples", "calibration.csv", "calibration", dataset=dataset)
    else:
        labelled = {"dataset": dataset, "outcome": "labelled"}
        link = evidence("See its samples", "calibration_error.csv", "images", **labelled)
    yield replace(finding, covers=covers, evidence=[link, *finding.evidence])


def _errs_in_the_large(risk: pd.Series, test: pd.Series) -> bool:
    """Whether risks that are too high or too low on average make up most of the error."""
    return bool(risk["far_off"] or abs(risk["mean_risk"] - risk["observed"]) >= test["error"] / 2)


def _describe_class_mix(test: pd.Series) -> str:
    if not test["error_at_own_mix_low"] < min(test["error_low"] / 2, grading.CALIBRATION_ERROR):
        return ""
    return (
        " Most of that goes once the probabilities allow for this dataset's mix of classes, "
        "which is not the reference's."
    )


def _on_confidence(test: pd.Series, severity: Severity) -> Finding:
    dataset = test["dataset"]
    error = effect_in(test, "error", "calibration error")
    overconfidence = test["confidence"] - test["accuracy"]
    if abs(overconfidence) < error.value / 2:
        adjective = "miscalibrated"
    else:
        adjective = "overconfident" if overconfidence > 0 else "underconfident"
    summary = (
        f"On {dataset}, the model gives its likeliest class {test['confidence']:.1%} on average, "
        f"and that class is right {test['accuracy']:.1%} of the time. Its confidence is off by "
        f"{error.in_points()}, where chance would give a calibrated model "
        f"{100 * test['expected_error']:.1f}."
    )
    next_step = "Do not read its scores as probabilities before you have recalibrated them."
    if pd.notna(test["temperature"]):
        summary += f" The best temperature is {test['temperature']:.2f}."
        next_step = (
            "Before you read its scores as probabilities, divide the logits by "
            f"{test['temperature']:.2f}, and check the result on other data."
        )
    bars = [("as the model states it", test["confidence"]), ("as observed", test["accuracy"])]
    return Finding(
        kind=MISCALIBRATED.name,
        severity=severity,
        title=f"The model is {adjective} on {dataset}",
        subject=dataset,
        summary=summary + _describe_class_mix(test),
        effect=error,
        chart=Chart("chance of being right", bars),
        evidence=[
            evidence("See the reliability diagram", "calibration.csv", "stages", to="performance")
        ],
        next_step=next_step,
        dataset=dataset,
    )


def _on_risk(finding: Finding, risk: pd.Series, test: pd.Series) -> Finding:
    """No temperature mends this, since it moves the risks towards a half or away from it."""
    stated = risk["mean_risk"]
    verb = "overestimates" if stated > risk["observed"] else "underestimates"
    summary = (
        f"On {finding.dataset}, the model states a mean risk of {stated:.1%} for "
        f"“{risk['class']}”, and {risk['observed']:.1%} ({risk['observed_low']:.1%} to "
        f"{risk['observed_high']:.1%}) of the samples are positive."
    )
    next_step = "Do not read its scores as risks before you have recalibrated them."
    if pd.notna(risk["slope"]):
        slope = effect_in(risk, "slope", "calibration slope")
        summary += f" The calibration slope is {slope.in_decimals()}, where 1 is ideal."
    if pd.notna(risk["intercept"]):
        next_step = (
            f"Before you read its scores as risks, add {risk['intercept']:.2f} to their log-odds, "
            "and check the result on other data. Move the threshold with them."
        )
    if risk["far_off"] and not risk["far_off_at_own_mix"]:
        summary += " The prevalence there is not the reference's, which accounts for much of that."
    else:
        summary += _describe_class_mix(test)
    gaps = sorted(abs(stated - risk[["observed_low", "observed_high"]]))
    is_covered = risk["observed_low"] <= stated <= risk["observed_high"]
    gap = Effect("error of the mean risk", abs(stated - risk["observed"]), *gaps)
    return replace(
        finding,
        title=f"The model {verb} the risk of “{risk['class']}” on {finding.dataset}",
        summary=summary,
        effect=replace(gap, low=0) if is_covered else gap,
        chart=Chart(
            "risk", [("as the model states it", stated), ("as observed", risk["observed"])]
        ),
        evidence=[
            evidence(
                "See the calibration curve", "risk_calibration.csv", "stages", to="performance"
            )
        ],
        next_step=next_step,
    )
