"""The shift stage: does new data differ from the reference, and does that harm the model?"""

from collections.abc import Iterator

from faultline.auditing import grading
from faultline.auditing.findings import FindingKind
from faultline.auditing.stage import CacheFile, Figure, Stage, Table, with_interval
from faultline.config.scope import Scope
from faultline.deferred import deferred_imports
from faultline.stages.shift.config import Shift

with deferred_imports():
    from faultline.stages.shift.findings import findings
    from faultline.stages.shift.plan import preview
    from faultline.stages.shift.report import section, select, view


def _runs_tests(scope: Scope) -> bool:
    return scope.has(Shift)


def _is_unweighted(scope: Scope) -> bool:
    return not scope.weighted


def _compares_scores(scope: Scope) -> bool:
    has_both_sides = scope.scored_candidates and scope.audit.reference in scope.scored
    return bool(has_both_sides and scope.may_be_binary and not scope.weighted)


def _runs_perturbation_test(scope: Scope) -> bool:
    return _runs_tests(scope) and "perturbation" in scope.settings(Shift).tests


def _compares_columns(scope: Scope) -> bool:
    datasets = (scope.config.datasets[name] for name in scope.audit.datasets)
    return _runs_tests(scope) and all(data.table and data.columns.features for data in datasets)


def _problems(scope: Scope) -> Iterator[str]:
    if not scope.audit.candidates:
        yield "shift: needs `candidates` to compare with the reference."
    if scope.settings(Shift).criterion == "accuracy" and scope.missing_labels_message():
        yield f"shift.criterion: `accuracy` {scope.missing_labels_message()}"


_TEST = "candidate:text test distance calibration"
_SIZE = "effect_size effect_low effect_high"
_RANGES = " ".join(f"{name}_low {name}_median {name}_high" for name in ("d_xx", "d_xy", "p"))

_EFFECTS = ("weak_class", "disparity", "weak_subgroup", "miscalibrated")

# Its severity is that of the verdict on harm, which grades each source of evidence in its own way.
SHIFT = FindingKind(
    name="shift",
    question="new",
    priority=70,
    by_cost=True,
    grade=grading.labelled_shift,
    explains=(*_EFFECTS, "score_shift", "outliers"),
)
SCORE_SHIFT = FindingKind(
    name="score_shift",
    question="new",
    priority=75,
    by_cost=True,
    grade=grading.score_shift,
    explains=(*_EFFECTS, "outliers"),
)

STAGE = Stage(
    name="shift",
    topic="Shift on new data",
    question="new",
    settings=Shift,
    always=True,
    first=True,
    needs=lambda scope: "" if scope.audit.reference else "a model and its samples",
    problems=_problems,
    also_add=lambda scope: "" if scope.audit.candidates else ", and `candidates`",
    outputs=[
        Table("shift/verdicts", f"candidate:text verdict p_value {_SIZE}", when=_runs_tests),
        Table(
            "shift/tests",
            f"{_TEST} shifted p_value fit_score yes no {_SIZE} subsample {_RANGES} "
            "boundary note:text",
            when=_runs_tests,
            shareable=True,
        ),
        Table(
            "shift/class_mix",
            "candidate:text class:text reference_share candidate_share "
            f"{with_interval('remaining')} explained",
            when=_runs_tests,
        ),
        Table(
            "shift/columns",
            "candidate:text column:text moved distance p_value value:text reference_share "
            "candidate_share",
            when=_compares_columns,
        ),
        Table("shift/distances", f"{_TEST} pair value", when=_runs_tests),
        Table(
            "shift/noise", f"{_TEST} noise draw criterion_value threshold value", when=_runs_tests
        ),
        Table("shift/map", "candidate:text set row x y x_explained y_explained", when=_runs_tests),
        Table(
            "shift_subgroups",
            "candidate:text subgroup:text reference_share candidate_share shift_share",
            when=_is_unweighted,
        ),
        Table("shift_samples", "candidate:text row contribution", when=_is_unweighted),
        Table(
            "score_shifts",
            f"candidate:text target:text reference_share candidate_share {with_interval('change')} "
            "p_value changed threshold matched_threshold reference_prevalence prevalence fits_mix "
            "credible reference_precision precision class:text measure:text value others_value "
            f"{with_interval('gap')} positives_if_moved positives_if_prevalence labels_to_decide",
            when=_compares_scores,
            shareable=True,
        ),
        Figure("shift/distances", when=_runs_tests, shareable=True),
        Figure("shift/map", when=_runs_tests, shareable=True),
        Figure("shift/noise", when=_runs_perturbation_test, shareable=True),
        CacheFile("shift_sizes.json", when=_is_unweighted),
        CacheFile("shift_strangest.json", when=_is_unweighted),
    ],
    scripts=["view.js"],
    kinds=[SHIFT, SCORE_SHIFT],
    preview=preview,
    findings=findings,
    section=section,
    select=select,
    view=view,
)
