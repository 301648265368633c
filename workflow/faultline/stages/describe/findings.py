"""A note on what goes with the classes, or on why the images were not described."""

from collections.abc import Iterator

import pandas as pd

from faultline.auditing import grading
from faultline.auditing.blocks import with_bounds
from faultline.auditing.findings import Chart, Finding, NotChecked, evidence
from faultline.auditing.harm.evidence import effect_in
from faultline.auditing.results import Results

_MAX_NAMED = 8
_MAX_CLASSES = 3
_SELDOM = 0.25  # the most flips that the interval may allow
_REASONS = {
    "small": "they are under 64 pixels a side",
    "medical": "they look medical, and the vision-language model knows only everyday photos",
}


def typical_context(concepts: pd.DataFrame) -> pd.DataFrame:
    """The rows of concepts.csv that clearly go with their class, and are not its own object."""
    return concepts[(concepts["q_value"] <= grading.LEVEL) & ~concepts["on_object"].astype(bool)]


def describe_context(results: Results) -> list[str]:
    """A sentence or two for each class that was tried without its context."""
    context = typical_context(results.table("describe/concepts"))
    descriptions = []
    for _, row in results.table("describe/erased").iterrows():
        leading = context[context["class"] == row["class"]].head(_MAX_NAMED)
        terms = ", ".join(f"{each.concept} ({each.coverage:.0%})" for each in leading.itertuples())
        need = "seldom needs them" if row["flips_high"] <= _SELDOM else "may need them"
        descriptions.append(
            f"“{row['class']}” goes with {terms}. The model {need}: with all such things painted "
            f"over in the colours around them, {with_bounds('flips')(row)} of {row['n']} "
            f"predictions change."
        )
    return descriptions


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    if reason := _REASONS.get(results.table("describe/status")["declined"].iloc[0]):
        yield NotChecked(f"The images were not described, since {reason}.")
    erased = results.table("describe/erased")
    if erased.empty:
        return
    bars = list(zip(erased["class"], erased["flips"], strict=True))[:_MAX_CLASSES]
    described = " ".join(describe_context(results)[:_MAX_CLASSES])
    context = typical_context(results.table("describe/concepts"))
    leading = context[context["class"] == erased["class"].iloc[0]].iloc[0]
    yield Finding(
        kind="shortcut",
        severity=grading.IGNORED,
        title=f"In {results.reference}, other things than their own objects go with the classes",
        subject="context",
        summary=f"{described} These names are model-labelled.",
        effect=effect_in(erased.iloc[0], "flips", "predictions that flip"),
        chart=Chart("predictions that flip without them", bars),
        evidence=[
            evidence(
                "See what goes with each",
                "describe/concepts.csv",
                "descriptions",
                described=leading["class"],
                thing=leading["concept"],
            )
        ],
        next_step="Test the model on images that show each class in other company.",
        dataset=results.reference,
    )
