"""The one verdict on harm, which the findings, the summary and hence the gate all show.

Each source of evidence gives an assessment, and the most severe decides. Labels clear a warning
only by showing it wrong. The monitor has the last word, since it knows whether the harm goes on.
"""

from dataclasses import dataclass, replace

import pandas as pd

from faultline.auditing import grading, performance_text
from faultline.auditing.findings import SEVERITIES, Severity
from faultline.auditing.harm import labelled, scores, unlabelled
from faultline.auditing.harm.evidence import Assessment, Basis, CandidateEvidence, Status
from faultline.auditing.results import Results

MEND_ONGOING_HARM = "Find out what changed then, and do not rely on the model until it is mended."
_IN_WORDS: dict[Status, str] = {
    "harmed": "the model is harmed there",
    "probably harmed": "the model is probably harmed there",
    "not harmed": "no harm was found",
    "undecided": "harm is not ruled out",
}


@dataclass(frozen=True, kw_only=True)
class HarmVerdict:
    status: Status
    severity: Severity
    basis: Basis | None  # None where there is no evidence at all
    evidence: CandidateEvidence
    assessment: Assessment | None = None  # the one that decided, if any source had something to say
    is_finding: bool = False  # the candidate as a whole has a shift, a drop or a warning
    ended_on: str = ""  # where there was harm, and the monitor shows it to be over

    @property
    def is_harmed(self) -> bool:
        """Surely or probably."""
        return self.status in ("harmed", "probably harmed")

    @property
    def cause(self) -> str:
        """For the findings that tell of this verdict, so that the report puts them together."""
        return f"change in {self.evidence.name}"

    @property
    def needs_more_labels(self) -> bool:
        """Whether the chosen labels are too few to decide, and nothing else has decided."""
        chosen = self.evidence.chosen_labels
        is_open = self.status in ("probably harmed", "undecided")
        return is_open and chosen is not None and chosen["verdict"] == "undecided"

    @property
    def sentence(self) -> str:
        """It ends each of the summary's lines on the candidate."""
        if self.ended_on:
            return "Verdict: the harm is over."
        if self.status == "harmed" and self.severity == "low":
            return "Verdict: its labels as a whole show a small drop."
        return f"Verdict: {_IN_WORDS[self.status]}."


def judge_harm(results: Results, candidate: str) -> HarmVerdict:
    """From whichever stages ran: the table's labels, chosen labels, the estimate, the shift tests
    and the monitor."""
    evidence = CandidateEvidence(results, candidate)
    verdict = _judge_as_a_whole(evidence)
    episode = evidence.latest_episode
    if episode is None:
        return verdict
    if episode["ongoing"]:
        return _with_ongoing_harm(verdict, episode)
    if evidence.has_recovered and verdict.severity != "low":
        return replace(
            verdict,
            status="not harmed",
            severity=grading.drift(ongoing=False),
            basis="monitor",
            ended_on=episode["end"],
        )
    return verdict


def explain_low_grade(ended_on: str) -> str:
    return (
        f"This is graded low, since it covers harm that ended on {ended_on}, and the samples since "
        "then do not show it."
    )


def _judge_as_a_whole(evidence: CandidateEvidence) -> HarmVerdict:
    by_labels = labelled.assess_labels(evidence)
    is_serious = any(assessment.severity != "low" for assessment in by_labels)
    has_dropped = is_serious or labelled.labels_show_drop(evidence)
    if has_dropped and not evidence.shift and unlabelled.looks_like_reference(evidence):
        by_labels = [_blame_labels(assessment) for assessment in by_labels]
    warnings = _standing_warnings(evidence)

    if not by_labels and not warnings:
        if evidence.assumptions is None:
            return HarmVerdict(status="undecided", severity="low", basis=None, evidence=evidence)
        return HarmVerdict(
            status="not harmed", severity="low", basis="predictions", evidence=evidence
        )

    deciding = min(by_labels + warnings, key=_precedence)
    if by_labels and deciding is not by_labels[0]:
        deciding = _with_labels(deciding, by_labels[0])
    return HarmVerdict(
        status=deciding.status,
        severity=deciding.severity,
        basis=deciding.basis,
        evidence=evidence,
        assessment=deciding,
        is_finding=bool(evidence.shift or has_dropped or warnings),
    )


def _standing_warnings(evidence: CandidateEvidence) -> list[Assessment]:
    """Those that need no labels, and that the labels do not refute. The most telling come first."""
    stopped = unlabelled.assess_constant_scores(evidence)
    by_scores = None
    if not (stopped or scores.labels_refute_scores(evidence)):
        by_scores = scores.assess_scores(evidence)
    warnings = [stopped]
    if evidence.results.scope.embedding == "scores":
        warnings.append(by_scores)  # the other warnings have nothing more to go on
    if not labelled.labels_overrule_estimate(evidence):
        warnings.append(unlabelled.assess_predictions(evidence))
    if not labelled.labels_rule_out_large_harm(evidence):
        warnings.append(unlabelled.assess_embeddings(evidence))
    return [warning for warning in (*warnings, by_scores) if warning]


def _precedence(assessment: Assessment) -> tuple[int, bool]:
    """The most severe first. A model that has stopped answering explains all else."""
    return SEVERITIES.index(assessment.severity), not assessment.is_cause


def _with_labels(deciding: Assessment, by_labels: Assessment) -> Assessment:
    """What the labels show is told first. Where too few were chosen, more are the next step."""
    deciding = replace(deciding, sentences=by_labels.sentences + deciding.sentences)
    are_too_few = by_labels.basis == "chosen labels" and by_labels.status == "undecided"
    if are_too_few and not deciding.is_cause:
        return replace(deciding, next_step=by_labels.next_step)
    return deciding


def _blame_labels(assessment: Assessment) -> Assessment:
    if assessment.severity == "low":  # a shift too faint to be found could do as much
        return replace(assessment, title="the model does a little worse, though no shift was found")
    explanation = (
        "Neither the samples nor the model's scores differ from the reference's. So the labels "
        "probably mean something else there, or are wrong, or depend on something that the model "
        "does not see."
    )
    return replace(
        assessment,
        title="the samples look as before, but their labels have changed",
        sentences=[*assessment.sentences, explanation],
        next_step="Ask how these labels were made, and whether their definition has changed. If "
        "they are right, train on them.",
    )


def _with_ongoing_harm(verdict: HarmVerdict, episode: pd.Series) -> HarmVerdict:
    """Harm in the latest windows is diluted in the whole, so the monitor's grade stands."""
    severity = grading.drift(ongoing=True)
    is_measured = episode["basis"] == "labels" or verdict.status == "harmed"
    status: Status = "harmed" if is_measured else "probably harmed"
    if verdict.severity == severity:
        return replace(verdict, status=status)

    whole = verdict.assessment
    sentences = [
        *(whole.sentences if whole else []),
        f"The monitor finds harm that has gone on since {episode['onset']}.",
    ]
    if whole and whole.severity != "low":
        deciding = replace(
            whole, status=status, severity=severity, basis="monitor", sentences=sentences
        )
    else:
        deciding = Assessment(
            status=status,
            severity=severity,
            basis="monitor",
            title=f"the model is {status} in the latest windows",
            effect=performance_text.gap_effect(episode, "fall"),
            sentences=sentences,
            next_step=MEND_ONGOING_HARM,
            chart=performance_text.gap_chart(episode, "the worst window", "the reference"),
        )
    return replace(verdict, status=status, severity=severity, basis="monitor", assessment=deciding)
