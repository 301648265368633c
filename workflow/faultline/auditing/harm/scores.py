"""What a change in the share that a binary model flags says about harm.

Each `row` here is one of score_shifts.csv.
"""

from collections.abc import Iterator

import pandas as pd

from faultline.auditing import grading, performance_text
from faultline.auditing.blocks import probability
from faultline.auditing.findings import Chart, Effect, Severity
from faultline.auditing.harm.evidence import Assessment, CandidateEvidence, effect_in
from faultline.errors import counted


def assess_scores(evidence: CandidateEvidence) -> Assessment | None:
    """By the harmful reading, unless a credible prevalence explains all the scores."""
    row = evidence.score_shift
    if row is None:
        return None
    has_readings = pd.notna(row["gap"])
    is_explained = has_readings and bool(row["credible"])
    severity: Severity
    if has_readings:
        effect = performance_text.gap_effect(row, "possible fall")
        severity = grading.score_shift(effect, is_explained=is_explained)
    else:
        effect = _size_of_change(row)
        severity = grading.unexplained_gain(effect)

    direction = "more" if row["change"] > 0 else "fewer"
    title = f"the model flags {direction} samples as “{row['target']}”"
    if is_explained:
        title += ", as a new prevalence would explain"
    bars = [(evidence.name, row["candidate_share"]), ("the reference", row["reference_share"])]
    sentences = [
        f"The model flags {row['candidate_share']:.1%} of {evidence.name}, against "
        f"{row['reference_share']:.1%} of the reference."
    ]
    if has_readings:
        sentences += [*_describe_new_prevalence(row), _describe_moved_scores(row)]
    else:
        sentences.append("The reference has too few labels to tell whether the prevalence changed.")
    return Assessment(
        status="not harmed" if severity == "low" else "probably harmed",
        severity=severity,
        basis="scores",
        title=title,
        effect=effect,
        sentences=sentences,
        next_step=_advise(row, is_explained=is_explained),
        chart=Chart("share flagged", bars),
        cost=0 if is_explained else effect.value,
    )


def labels_refute_scores(evidence: CandidateEvidence) -> bool:
    """Whether every row has a label, or the labels show the very recall to be better than feared.

    A good accuracy shows nothing of a rare class.
    """
    row = evidence.score_shift
    performance = evidence.rows("performance")
    if row is None or (len(performance) and not performance["unlabelled"].any()):
        return True
    for table in ("classes", "labelled_measures"):
        measures = evidence.rows(table)
        if len(measures):
            positive = measures[measures["class"] == row["target"]]
            column = "specificity_low" if row["change"] > 0 else "recall_low"
            if (positive[column] > row["value"]).any():
                return True
    return False


def _size_of_change(row: pd.Series) -> Effect:
    change = effect_in(row, "change", "change in the share flagged")
    if change.value > 0:
        return change
    return Effect(change.measure, -change.value, -change.high, -change.low)


def _describe_new_prevalence(row: pd.Series) -> Iterator[str]:
    if pd.isna(row["prevalence"]):
        yield "No prevalence would give that share with the reference's errors."
        return
    yield (
        f"With the reference's errors, that takes a prevalence of {row['prevalence']:.1%}, in "
        f"place of {row['reference_prevalence']:.1%}. Precision would then go from "
        f"{row['reference_precision']:.0%} to {row['precision']:.0%}."
    )
    if row["credible"]:
        yield "The whole distribution of scores fits that."
    elif row["fits_mix"]:
        yield "The scores fit that, but so large a rise is not credible."
    else:
        yield "But no mix of the reference's classes gives these scores."


def _describe_moved_scores(row: pd.Series) -> str:
    return (
        f"If the prevalence is unchanged, the scores have moved, and {row['measure']} has fallen "
        f"from {row['others_value']:.0%} to about {row['value']:.0%}, or further if they rank the "
        "samples worse too."
    )


def _advise(row: pd.Series, *, is_explained: bool) -> str:
    steps = []
    if is_explained:
        steps.append("If you expected that prevalence, only the predictive values change.")
    elif pd.notna(row["matched_threshold"]):
        steps.append(
            f"If the prevalence is unchanged, a threshold of "
            f"{probability(row['matched_threshold'])} there restores the reference's balance of "
            f"errors."
        )
    if pd.notna(row[["labels_to_decide", "matched_threshold"]]).all():
        low, high = map(probability, sorted(row[["threshold", "matched_threshold"]]))
        steps.append(
            f"To decide, label about {counted(row['labels_to_decide'], 'sample')} with a score "
            f"between {low} and {high}: {row['positives_if_moved']:.1%} are positive if the scores "
            f"moved, and {row['positives_if_prevalence']:.1%} if the prevalence did."
        )
    else:
        steps.append("To decide, add `labelling: {}` to the audit, and label what it chooses.")
    return " ".join(steps)
