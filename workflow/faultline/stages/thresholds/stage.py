"""The thresholds stage: what it refuses in a config, and its outputs."""

from collections.abc import Iterator

from faultline.auditing.stage import Figure, Stage, Table, with_interval
from faultline.config.scope import Scope
from faultline.deferred import deferred_imports

with deferred_imports():
    from faultline.stages.thresholds.plan import preview
    from faultline.stages.thresholds.report import section, view


def _problems(scope: Scope) -> Iterator[str]:
    if scope.audit.prevalence and not (scope.may_be_binary and scope.one_task):
        yield (
            "prevalence: needs a model of two classes, or the `target` of a multi-label one. Add "
            "that, or remove `prevalence`."
        )


STAGE = Stage(
    name="thresholds",
    topic="Thresholds",
    question="good",
    first=True,
    takes_weights=True,
    needs=lambda scope: "" if scope.scored else "a model's predictions",
    problems=_problems,
    outputs=[
        Table(
            "thresholds",
            "dataset:text class:text unit threshold in_force flagged prevalence "
            + with_interval("recall", "specificity", "precision", "npv", "net_benefit")
            + " net_benefit_of_all tp_per_1000 fp_per_1000 fn_per_1000 tn_per_1000",
            shareable=True,
        ),
        Table(
            "predictive_values",
            "dataset:text subgroup:text class:text unit n prevalence "
            + with_interval("precision", "npv", "positive_lr", "negative_lr", "net_benefit"),
            shareable=True,
        ),
        Table(
            "declining",
            f"dataset:text declined n {with_interval('accuracy')} balanced_accuracy "
            "errors_declined",
            shareable=True,
        ),
        Figure(
            "thresholds",
            when=lambda scope: scope.may_be_binary and scope.has_scores,
            shareable=True,
        ),
    ],
    scripts=["view.js"],
    preview=preview,
    section=section,
    view=view,
)
