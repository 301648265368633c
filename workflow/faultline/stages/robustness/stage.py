"""The robustness stage: which everyday changes to the input break the model."""

from collections.abc import Iterator

from faultline.auditing.findings import Effect, FindingKind, Severity
from faultline.auditing.grading import graded
from faultline.auditing.stage import Figure, Stage, Table, with_interval
from faultline.config.scope import Scope
from faultline.deferred import deferred_imports
from faultline.stages.robustness.config import Robustness
from faultline.stages.robustness.coverage import CALCULATORS, CUSTOM

with deferred_imports():
    from faultline.stages.robustness.failures import edited_cases, view
    from faultline.stages.robustness.findings import findings
    from faultline.stages.robustness.plan import preview
    from faultline.stages.robustness.report import section

MILD_SEVERITY = 2  # what a model should bear. Any model breaks at some severity


def grade_fragility(drop: Effect, *, unnoticed: bool) -> Severity:
    """`unnoticed` where the shift tests would miss the change."""
    return graded(
        high=drop.low >= (0.1 if unnoticed else 0.25), medium=unnoticed or drop.low >= 0.05
    )


FRAGILE = FindingKind(name="fragile", question="where", priority=150, grade=grade_fragility)


def _problems(scope: Scope) -> Iterator[str]:
    settings = scope.settings(Robustness)
    if unlabelled := scope.missing_labels_message():
        yield f"robustness: {unlabelled}"
    yield from (f"robustness.{problem}" for problem in settings.problems(scope.model.kind))
    if settings.bounds and scope.config.datasets[settings.bounds].embeddings:
        yield "robustness.bounds: needs samples, not stored embeddings. Remove it."
    elif settings.bounds and (mismatch := scope.mismatch_message(settings.bounds)):
        yield f"robustness.bounds: {mismatch}"


_SET = "perturbation:text severity"
_DROP = with_interval("drop")
_COVERAGE = " ".join(f"{name} {name}_joined" for name in CALCULATORS) + f" {CUSTOM}*"
_SCORES = (
    f"n {with_interval('accuracy')} {_DROP} flip_rate robustness_score macro_precision "
    f"macro_recall macro_f1 weighted_precision weighted_recall weighted_f1 unit {_COVERAGE}"
)
_SAMPLE = "row source:text true_class:text"
_REPLAYED = f"{_SET} {_SAMPLE} predicted_class:text seed before:text after:text"

STAGE = Stage(
    name="robustness",
    topic="Robustness to everyday changes",
    settings=Robustness,
    needs=lambda scope: scope.lacks_to_call(),
    problems=_problems,
    outputs=[
        Table("robustness/summary", f"{_SET} {_SCORES} status", shareable=True),
        Table("robustness/subgroups", f"{_SET} subgroup:text {_SCORES} status", shareable=True),
        Table(
            "robustness/breaking_points",
            f"perturbation:text subgroup:text breaking_point severity n accuracy {_DROP} status",
            shareable=True,
        ),
        Table(
            "robustness/noticed",
            f"{_SET} {_DROP} harmful noticed test distance effect_size compared status",
            shareable=True,
        ),
        Table("robustness/layers", "layer:text unit neurons"),
        Table(
            "robustness/search",
            f"{_SAMPLE} guide chain:text cost predicted_class:text model_calls seed",
        ),
        Table(
            "robustness/search_summary",
            f"guide samples {with_interval('flipped')} mean_cost model_calls wins ties losses "
            "p_value",
            shareable=True,
        ),
        Table("robustness/failures", _REPLAYED),
        Table("robustness/examples", _REPLAYED),
        Figure("robustness/accuracy", shareable=True),
        Figure("robustness/subgroups", shareable=True),
        Figure("robustness/coverage", shareable=True),
        Figure("robustness/examples", when=lambda scope: scope.reads_files),
    ],
    kinds=[FRAGILE],
    preview=preview,
    findings=findings,
    section=section,
    view=view,
    edited_cases=edited_cases,
    scripts=["view.js"],
)
