"""The requirements stage: what it refuses in a config, its kind of finding and its table."""

from collections.abc import Iterator
from typing import Literal

from faultline.auditing.findings import FindingKind, Severity
from faultline.auditing.stage import Stage, Table, with_interval
from faultline.config.scope import Scope
from faultline.config.verdicts import Requirement
from faultline.deferred import deferred_imports
from faultline.errors import suggestion

with deferred_imports():
    from faultline.stages.requirements.findings import findings
    from faultline.stages.requirements.plan import preview
    from faultline.stages.requirements.report import section

Verdict = Literal["met", "unmet", "undecided"]
ANY_OTHER = "(any other)"  # stands for the missing subgroups of an attribute with only one value


def _problems(scope: Scope) -> Iterator[str]:
    if scope.audit.require and not scope.scored:
        yield "require: needs a model's predictions. Add `model`, or remove `require`."
        return
    for index, requirement in enumerate(scope.audit.require):
        yield from _requirement_problems(scope, requirement, f"require.{index}")


def _requirement_problems(scope: Scope, requirement: Requirement, key: str) -> Iterator[str]:
    if requirement.metric in ("auc", "average_precision") and not scope.has_scores:
        yield f"{key}: `{requirement.metric}` needs scores. Set `predictions.scores`."
    logged = scope.log
    has_probabilities = scope.has_scores and not (logged and logged.positive_from is not None)
    if requirement.metric.startswith(("net_benefit", "calibration")) and not has_probabilities:
        yield f"{key}: `{requirement.metric}` needs probabilities. Choose another metric."
    for dataset in requirement.datasets or scope.scored:
        if dataset not in scope.scored:
            remedy = suggestion(dataset, scope.scored)
            yield f"{key}.datasets: the model is not audited on {dataset!r}. {remedy}"
            continue
        for attribute in requirement.by:
            if attribute not in scope.config.datasets[dataset].columns.subgroups:
                yield (
                    f"{key}.by: add {attribute!r} to datasets.{dataset}.columns.subgroups, "
                    "or set `datasets` to others."
                )


def grade_requirement(verdict: Verdict) -> Severity:
    return "high" if verdict == "unmet" else "medium"


REQUIREMENT = FindingKind(name="requirement", question="good", priority=30, grade=grade_requirement)

STAGE = Stage(
    name="requirements",
    topic="Requirements",
    question="good",
    first=True,
    takes_weights=True,
    needs=lambda scope: "" if scope.audit.require else "`require`",
    problems=_problems,
    outputs=[
        Table(
            "requirements",
            "requirement metric class:text dataset:text subgroup:text at_least at_most n "
            f"{with_interval('value')} verdict more_labels more_positives more_ids unit prevalence "
            "exact chosen_labels",
            shareable=True,
        )
    ],
    kinds=[REQUIREMENT],
    preview=preview,
    findings=findings,
    section=section,
)
