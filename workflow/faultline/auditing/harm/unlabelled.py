"""What a candidate's predictions and embeddings say about harm, without its labels."""

from dataclasses import replace

import pandas as pd

from faultline.auditing import grading, performance_text
from faultline.auditing.findings import Chart, Effect
from faultline.auditing.harm.evidence import (
    UNSIZED_SHIFT,
    Assessment,
    CandidateEvidence,
    effect_in,
)

_NEGLIGIBLE_DROP = 0.02


def looks_like_reference(evidence: CandidateEvidence) -> bool:
    """Whether neither the embeddings, nor the scores, nor the predicted shares have moved."""
    checks = evidence.assumptions
    if checks is None or evidence.score_shift is not None:
        return False
    if not (checks["effect_size"] < grading.CLEAR_SHIFT and checks["gain_low"] <= 0):
        return False
    if evidence.estimate is None:
        return bool(evidence.fits_class_mix)
    drop = evidence.estimate["reference_accuracy"] - evidence.estimate["estimate"]
    return bool(drop < _NEGLIGIBLE_DROP)


def assess_constant_scores(evidence: CandidateEvidence) -> Assessment | None:
    """A few labels cannot clear this, since a constant answer is mostly right on a rare class."""
    checks = evidence.assumptions
    if checks is None or not checks["stopped"]:
        return None
    if checks["tied_possible"] > 0 and not evidence.rows("performance")["unlabelled"].any():
        return None  # it is one of the model's usual answers, and the labels judge every one
    share = checks["tied_share"]
    expected = checks["tied_possible"]
    title = "the model has stopped answering"
    if share < grading.MOSTLY:
        title += " for some samples"
    return Assessment(
        status="harmed",
        severity=grading.stopped_answering(share),
        basis="predictions",
        title=title,
        effect=effect_in(checks, "tied_excess", "excess share with the same scores"),
        sentences=[
            f"The model gives {share:.0%} of {evidence.name} the very same scores.",
            f"No mix of the reference's classes would give those to more than {expected:.0%}.",
            *_describe_estimate(evidence),
        ],
        next_step="Look for an outage, for inputs that arrive empty, and for a default that is "
        "logged in place of a score.",
        chart=Chart(
            "share with the same scores", [(evidence.name, share), ("the most to expect", expected)]
        ),
        is_cause=True,
    )


def assess_predictions(evidence: CandidateEvidence) -> Assessment | None:
    """The harmful reading of predictions that no mix of the reference's classes explains."""
    checks = evidence.assumptions
    if checks is None or pd.isna(checks["gain"]) or checks["stopped"] or evidence.fits_class_mix:
        return None
    gain = effect_in(checks, "gain", "gain in a predicted share")
    sentences = []
    if evidence.fits_class_mix is not None:
        sentences.append("No mix of the reference's classes explains its predictions.")
    if gain.low > 0:
        sentences.append(
            f"The model calls {checks['candidate_share']:.0%} of it “{checks['class']}”, against "
            f"{checks['reference_share']:.0%} of the reference. If that gain is errors, accuracy "
            f"has fallen by {100 * gain.value:.0f} points."
        )
    sentences += _describe_estimate(evidence)
    if by_estimate := _assess_estimate(evidence, sentences):
        return by_estimate

    severity = grading.unexplained_gain(gain)
    if severity == "low":
        return None
    bars = [
        (evidence.name, checks["candidate_share"]),
        ("the reference", checks["reference_share"]),
    ]
    return Assessment(
        status="probably harmed",
        severity=severity,
        basis="predictions",
        title=f"the model may take other classes for “{checks['class']}”",
        effect=gain,
        sentences=sentences,
        next_step=_ask_for_labels(evidence),
        chart=Chart(f"share predicted as “{checks['class']}”", bars),
        cost=gain.value,
    )


def _assess_estimate(evidence: CandidateEvidence, sentences: list[str]) -> Assessment | None:
    estimate = evidence.estimate
    if estimate is None:
        return None
    reference_accuracy = estimate["reference_accuracy"]
    drops = reference_accuracy - estimate[["estimate", "estimate_high", "estimate_low"]]
    drop = Effect("estimated fall in accuracy", *drops)
    severity = grading.estimated_drop(drop, mix_ruled_out=evidence.fits_class_mix is not None)
    if severity == "low":
        return None
    bars = [
        (f"{evidence.name}, estimated", estimate["estimate"]),
        ("the reference", reference_accuracy),
    ]
    return Assessment(
        status="probably harmed",
        severity=severity,
        basis="estimate",
        title="the model is probably less accurate",
        effect=drop,
        sentences=sentences,
        next_step=_ask_for_labels(evidence),
        chart=Chart("accuracy", bars),
        cost=drop.value,
    )


def assess_embeddings(evidence: CandidateEvidence) -> Assessment | None:
    """Grades a shift by its size, less the part that a new mix of classes explains."""
    shift = evidence.shift
    if shift is None:
        return None
    mix = evidence.rows("shift/class_mix")
    grown_class = None
    effect = shift
    if len(mix) and mix["explained"].all():
        grown_class = mix.loc[(mix["candidate_share"] - mix["reference_share"]).idxmax()]
        effect = effect_in(grown_class, "remaining", "effect size beyond the mix of classes")
    severity = grading.unlabelled_shift(effect, evidence.moved_share)
    bars = [(evidence.name, shift.value), ("a large shift", grading.LARGE_SHIFT)]
    assessment = Assessment(
        status="undecided" if severity == "low" else "probably harmed",
        severity=severity,
        basis="embeddings",
        title="the model may do worse there",
        effect=effect,
        sentences=_describe_estimate(evidence),
        next_step=_ask_for_labels(evidence),
        chart=None if shift is UNSIZED_SHIFT else Chart("effect size", bars, shares=False),
    )
    if grown_class is not None and evidence.fits_class_mix:
        return _blame_class_mix(assessment, evidence.name, grown_class)
    return assessment


def _blame_class_mix(assessment: Assessment, name: str, grown_class: pd.Series) -> Assessment:
    share = grown_class["candidate_share"]
    reference_share = grown_class["reference_share"]
    explanation = (
        "A new mix of classes explains most of that, and the model's scores fit it too: it looks "
        f"like {share:.0%} “{grown_class['class']}”, against {reference_share:.0%} in the "
        f"reference. At that mix, the effect size is {assessment.effect.in_decimals()}."
    )
    bars = [(f"{name}, estimated", share), ("the reference", reference_share)]
    return replace(
        assessment,
        status="not harmed" if assessment.severity == "low" else assessment.status,
        title="the mix of classes changed, which seems to be the cause",
        sentences=[explanation, *assessment.sentences],
        next_step="If you did not expect that mix, label a sample. Samples that have come to look "
        "just like another class cannot be told from it without labels.",
        chart=Chart(f"share of “{grown_class['class']}”", bars),
    )


def _describe_estimate(evidence: CandidateEvidence) -> list[str]:
    return (
        [] if evidence.estimate is None else [performance_text.describe_estimate(evidence.estimate)]
    )


def _ask_for_labels(evidence: CandidateEvidence) -> str:
    if not evidence.results.has("labelled_verdicts"):
        return "Add `labelling: {}` to the audit, and label the 50 samples that it chooses."
    return (
        f"Label the samples in labelling/{evidence.name}.csv, with `faultline annotate` or "
        "`faultline import`."
    )
