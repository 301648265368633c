"""The job that tests whether a binary model flags another share of each candidate."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from faultline.auditing.grading import FAMILY_LEVEL
from faultline.auditing.harm.evidence import Drop
from faultline.auditing.tables import TableFile
from faultline.models.predictions import PredictionFiles, Predictions
from faultline.stats.estimation.score_shift import (
    DecidingLabels,
    NewPrevalence,
    ScoreReference,
    matching_cut,
)
from faultline.stats.intervals import Estimate


@dataclass(frozen=True, kw_only=True)
class ScoreShiftRow:
    candidate: str
    target: str  # the positive class
    reference_share: float
    candidate_share: float
    change: Estimate
    p_value: float
    changed: bool
    threshold: float
    matched_threshold: float
    new_prevalence: NewPrevalence | None
    if_moved: Drop | None
    deciding: DecidingLabels | None


def score_shift_rows(
    datasets: Iterable[tuple[str, list[Predictions]]], n_candidates: int
) -> Iterator[ScoreShiftRow]:
    """The reference comes first. A model of more than two classes has no rows."""
    remaining = iter(datasets)
    _, tasks = next(remaining)
    if not tasks[0].is_binary:
        return
    references = [ScoreReference(task.margins, task.truth, task.ids) for task in tasks]
    level = FAMILY_LEVEL / max(n_candidates * len(tasks), 1)
    for name, tasks in remaining:
        for reference, task in zip(references, tasks, strict=True):
            yield _compare(name, reference, task, level)


def _compare(
    name: str, reference: ScoreReference, task: Predictions, level: float
) -> ScoreShiftRow:
    shift = reference.compare(task.margins, task.ids, level)
    matched_cut = matching_cut(task.log_odds, shift.reference_share)
    return ScoreShiftRow(
        candidate=name,
        target=task.classes[1],
        reference_share=shift.reference_share,
        candidate_share=shift.candidate_share,
        change=shift.change,
        p_value=shift.p_value,
        changed=shift.p_value <= level,
        threshold=float(task.score_at(task.cut)) if task.scored else np.nan,
        matched_threshold=float(task.score_at(matched_cut)) if task.scored else np.nan,
        new_prevalence=shift.new_prevalence,
        if_moved=Drop.if_moved(shift.moved_scores, task.classes) if shift.moved_scores else None,
        deciding=shift.deciding,
    )


def compare_scores(prediction_files: PredictionFiles, table: TableFile) -> None:
    table.write(score_shift_rows(prediction_files.items(), len(prediction_files.files) - 1))
