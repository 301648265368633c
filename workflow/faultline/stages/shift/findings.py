"""Findings on new data: is it shifted, does that harm the model, and which way will it fail?"""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from faultline.auditing.blocks import percent, probability
from faultline.auditing.findings import SEVERITIES, Effect, Evidence, Finding, NotChecked, evidence
from faultline.auditing.harm.evidence import UNSIZED_SHIFT, Assessment, CandidateEvidence
from faultline.auditing.harm.scores import assess_scores
from faultline.auditing.harm.verdict import HarmVerdict, explain_low_grade, judge_harm
from faultline.auditing.links import errors_link
from faultline.auditing.results import Results
from faultline.errors import joined
from faultline.stages.shift.stage import SCORE_SHIFT, SHIFT

_BY_LABELS = ("labels", "chosen labels")


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    if results.has("shift/verdicts"):
        for name in results.table("shift/verdicts").query("verdict == 'undecided'")["candidate"]:
            yield NotChecked(f"Shift in {name}: it has too few ids.")
    if results.scope.weighted and results.scope.audit.candidates:
        yield NotChecked(
            "Accuracy without labels: this is not run, since it cannot allow for `columns.weight`."
        )
    if is_published(results):
        yield NotChecked(
            "Shift: `calibration: published` raises too many false alarms for findings."
        )
    for name in _candidates(results):
        yield from _findings_on(judge_harm(results, name))


def _findings_on(verdict: HarmVerdict) -> Iterator[Finding]:
    """The verdict's own, and one on the flagged share where that is a further warning."""
    deciding = verdict.assessment
    by_scores = assess_scores(verdict.evidence)
    if deciding and (deciding.basis == "scores" or deciding.is_cause):
        by_scores = None
    if by_scores:
        by_scores = _within_verdict(by_scores, verdict)
    if deciding and verdict.is_finding:
        if by_scores and (by_scores.severity == "low" or deciding.basis in _BY_LABELS):
            deciding = _with_flagged_share(deciding, by_scores, verdict.evidence)
            by_scores = None
        yield _finding(verdict, deciding)
    if by_scores:
        yield _further_score_shift(verdict, by_scores)


def _within_verdict(by_scores: Assessment, verdict: HarmVerdict) -> Assessment:
    """Graded no higher than the verdict. Labels make the two readings needless."""
    severity = max(by_scores.severity, verdict.severity, key=SEVERITIES.index)
    if verdict.basis not in _BY_LABELS:
        return replace(by_scores, severity=severity)
    next_step = "Nothing for now, since its labels show no harm that matters."
    sentences = by_scores.sentences[:1]
    return replace(by_scores, severity=severity, sentences=sentences, next_step=next_step)


def _with_flagged_share(
    deciding: Assessment, by_scores: Assessment, candidate: CandidateEvidence
) -> Assessment:
    deciding = replace(deciding, sentences=deciding.sentences + by_scores.sentences)
    row = candidate.score_shift
    if by_scores.severity == "low" or row is None or pd.isna(row["matched_threshold"]):
        return deciding
    advice = (
        f"Its scores have moved: a threshold of {probability(row['matched_threshold'])} there "
        "would flag the reference's share, and `repair: {}` tests whether that helps."
    )
    return replace(deciding, next_step=f"{advice} {deciding.next_step}")


def _further_score_shift(verdict: HarmVerdict, assessment: Assessment) -> Finding:
    name = verdict.evidence.name
    return Finding(
        kind=SCORE_SHIFT.name,
        severity=assessment.severity,
        title=f"On {name}, {assessment.title}",
        subject=name,
        summary=" ".join([*assessment.sentences, verdict.sentence]),
        effect=assessment.effect,
        evidence=list(_links(verdict.evidence, assessment)),
        chart=assessment.chart,
        next_step=assessment.next_step,
        dataset=name,
        cause=verdict.cause,
        cost=0,  # the deciding finding bears it
    )


def is_published(results: Results) -> bool:
    if not results.has("shift/tests"):
        return False
    return "published" in set(results.table("shift/tests")["calibration"])


def _candidates(results: Results) -> list[str]:
    """Those that any stage has evidence on."""
    names: list[str] = []
    if results.has("shift/verdicts"):
        names.extend(results.table("shift/verdicts").query("verdict == 'shifted'")["candidate"])
    names.extend(results.table("gaps").query("subgroup == 'all'")["dataset"])
    for table in ("assumptions", "labelled_verdicts", "score_shifts"):
        if results.has(table):
            names.extend(results.table(table)["candidate"])
    return list(dict.fromkeys(names))


def _finding(verdict: HarmVerdict, assessment: Assessment) -> Finding:
    candidate = verdict.evidence
    name = candidate.name
    sentences = list(assessment.sentences)
    title = f"On {name}, {assessment.title}"
    if candidate.shift and not _repeats_scores(candidate, assessment):
        title = f"{name} is shifted, and {assessment.title}"
        sentences.insert(0, f"{name} is shifted. {_describe_size(candidate.shift)}")
        if candidate.shifted_subgroup is not None:
            sentences.append(_describe_subgroup(candidate.shifted_subgroup))
    columns = candidate.rows("shift/columns")
    if len(columns) and columns["moved"].any():
        sentences.append(describe_moved_columns(columns.query("moved")))
    if direction := _describe_direction(candidate.rows("regions/over_prediction")):
        sentences.append(direction)
    if verdict.ended_on:
        sentences.append(explain_low_grade(verdict.ended_on))
    origin = candidate.shifted_subgroup if candidate.shift else None
    return Finding(
        kind=SCORE_SHIFT.name if assessment.basis == "scores" else SHIFT.name,
        severity=verdict.severity,
        title=title,
        subject=name,
        summary=" ".join(sentences),
        effect=assessment.effect,
        evidence=list(_links(candidate, assessment)),
        chart=assessment.chart,
        next_step=assessment.next_step,
        dataset=name,
        cause=verdict.cause,
        origin="" if origin is None else origin["subgroup"],
        cost=assessment.cost,
        covers=assessment.covers,
    )


def _repeats_scores(candidate: CandidateEvidence, assessment: Assessment) -> bool:
    """Whether the shift tests, too, saw only the scores."""
    return assessment.basis == "scores" and candidate.results.scope.embedding == "scores"


def _links(candidate: CandidateEvidence, assessment: Assessment) -> Iterator[Evidence]:
    name = candidate.name
    results = candidate.results
    missed = assessment.missed_class
    if missed is not None and assessment.basis == "chosen labels":
        file = "labelled_samples.csv"
        yield errors_link(results, file, name, missed=missed, counting="chosen labels")
    elif missed is not None and candidate.table_labels is not None:
        yield errors_link(results, "class_gaps.csv", name, missed=missed)
    row = candidate.score_shift
    if assessment.basis == "scores" and row is not None and results.scope.one_task:
        flagged = {"dataset": name, "predicted": row["target"]}
        yield evidence("See what it flags", "score_shifts.csv", "images", **flagged)
    if candidate.shift:
        yield evidence("See what accounts for it", "shift_samples.csv", "shift", dataset=name)
    if len(candidate.rows("performance")):
        yield evidence("See its predictions", "classes.csv", "matrix", dataset=name)


def _describe_size(shift: Effect) -> str:
    if shift is UNSIZED_SHIFT:
        return "Neither set varies, so the shift has no size."
    return f"Its effect size is {shift.in_decimals()}."


def _describe_subgroup(row: pd.Series) -> str:
    shares = f"{row['candidate_share']:.0%} of it"
    if pd.notna(row["reference_share"]):
        shares += f" and {row['reference_share']:.0%} of the reference"
    return f"Most of the shift comes from {row['subgroup']}, which is {shares}."


def describe_moved_columns(rows: pd.DataFrame) -> str:
    """`rows` are one candidate's, furthest first."""
    top = rows.iloc[0]
    text = (
        f"The column that moved most is {top['column']}: it is {top['value']} in "
        f"{percent(top['candidate_share'])} of the rows, against "
        f"{percent(top['reference_share'])} in the reference."
    )
    if len(rows) > 1:
        text += f" Also moved: {joined(list(rows['column'][1:]), 4)}."
    return text


def _describe_direction(rows: pd.DataFrame) -> str:
    """Which class the model falls back on, from a candidate's rows of over_prediction.csv."""
    if rows.empty:
        return ""
    fallback = " ".join(
        f"The model falls back on “{name}” between samples"
        for name in rows["class"][rows["preferred"]]
    )
    over_predicted = rows[rows["over_predicted"].isin([True])]
    if over_predicted.empty:
        if not fallback:
            return ""
        if rows["true_share"].notna().any():
            return f"{fallback}, but does not clearly over-predict it there."
        return f"{fallback}. It is more likely than not to over-predict that class there."
    top = over_predicted.sort_values(["preferred", "excess"]).iloc[-1]
    subject = "There the model"
    if fallback:
        subject = f"{fallback}, {'and' if top['preferred'] else 'but'} there it"
    return (
        f"{subject} over-predicts “{top['class']}”: {top['predicted_share']:.0%} predicted against "
        f"{top['true_share']:.0%} true."
    )
