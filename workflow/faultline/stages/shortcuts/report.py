"""The report's section on shortcuts, and the data for its view of samples before and after."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

import pandas as pd
from pydantic import TypeAdapter

from faultline.auditing.blocks import (
    Block,
    Cell,
    Media,
    Section,
    decimals,
    linked,
    percent,
    shown,
    table,
)
from faultline.auditing.cases import Case, load_cases
from faultline.auditing.explorer import Explorer
from faultline.auditing.findings import Finding
from faultline.auditing.links import Link, Selected
from faultline.auditing.plan import Plan
from faultline.auditing.results import Results
from faultline.models.predictions import PredictionFiles
from faultline.stages.shortcuts.features import SCENE
from faultline.stages.shortcuts.findings import describe_trial
from faultline.stages.shortcuts.proposals import SEARCHES

_MAX_DESCRIBED = 6
_MAX_EXAMPLES = 4
_MAX_PICTURED = 12
_VERDICTS = {
    "used": "The model uses {feature} for “{class}”.",
    "unused": "The model ignores {feature}, which goes with “{class}”.",
    "undecided": "It is not clear whether the model uses {feature} for “{class}”.",
}
_BACKGROUND_VERDICTS = _VERDICTS | {"unused": "The model does not need {feature} for “{class}”."}


@dataclass(frozen=True)
class Example:
    """One sample before and after a change."""

    feature: str
    of_class: str
    change: str
    row: int
    items: list[Media]  # as it is, changed, and with the sham change


EXAMPLES_FORMAT = TypeAdapter(list[Example])


def load_examples(path: Path | None) -> list[Example]:
    return EXAMPLES_FORMAT.validate_json(path.read_bytes()) if path else []


def _verdict(row: pd.Series) -> str:
    templates = _BACKGROUND_VERDICTS if row["kind"] == SCENE else _VERDICTS
    verdict = templates[row["verdict"]].format_map(row)
    return f"{verdict} You expected that." if row["expected"] else verdict


def section(results: Results) -> Section | None:
    if not results.table("shortcuts/classes")["searched"].any():
        return None
    assert results.scope.input_kind
    search = SEARCHES[results.scope.input_kind]
    trials = results.table("shortcuts/features")
    if trials.empty:
        verdict = (
            f"No {search.looks_for} was found to go closely with a predicted class. Other "
            "shortcuts are not ruled out."
        )
        return Section("Shortcuts", [verdict], [])
    columns: dict[str, str | Cell] = {
        "Feature": "feature",
        "Class": "class",
        "Association": shown("association", decimals),
        "Flip rate": shown("flip_rate", percent),
        "Verdict": "verdict",
    }
    listed = table("shortcuts/features.csv", trials, columns)
    strongest = [row for _, row in trials.head(_MAX_DESCRIBED).iterrows()]
    flips = Block(
        "Does the model use what goes with a class?",
        [describe_trial(row) for row in strongest],
        figure=results.figure("shortcuts/flips"),
        caption="The features were proposed on some ids and changed on others. A sham is a change "
        "of the same size that leaves the feature as it was, so that mere damage does not count.",
        table=linked(
            listed, trials, 0, lambda row: {"view": "shortcuts", "feature": row["feature"]}
        ),
    )
    examples = Block(
        "What does a change look like?",
        ["Each row shows one sample, and the model's prediction before and after."],
        figure=results.figure("shortcuts/examples"),
        caption=search.figure_caption,
    )
    return Section("Shortcuts", [_verdict(row) for row in strongest], [flips, examples])


class FeatureView(TypedDict):
    name: str
    verdict: str
    sentences: list[str]
    examples: list[dict[str, object]]
    having: list[int]  # the samples of the explorer that have the feature
    flipped: list[int]  # those whose prediction a change turned, once for each such change


def _rows_with(samples: pd.DataFrame, feature: str) -> list[int]:
    return samples["row"][(samples["feature"] == feature) & samples["present"]].unique().tolist()


def view(results: Results, explorer: Explorer) -> list[FeatureView]:
    samples = results.table("shortcuts/samples")
    all_examples = load_examples(results.cache_file("shortcuts/examples.json"))
    views = []
    for feature, trials in results.table("shortcuts/features").groupby("feature", sort=False):
        rows = _rows_with(samples, feature)
        flipped = samples[(samples["feature"] == feature) & samples["flipped"].isin([True])]
        explorer.show(rows[:_MAX_PICTURED], results.reference)
        examples = [example for example in all_examples if example.feature == feature]
        feature_view = FeatureView(
            name=feature,
            verdict=trials["verdict"].iloc[0],
            sentences=[describe_trial(row) for _, row in trials.iterrows()],
            examples=EXAMPLES_FORMAT.dump_python(examples[:_MAX_EXAMPLES]),
            having=sorted(explorer.indices(rows, results.reference)),
            flipped=explorer.indices(flipped["row"], results.reference),
        )
        views.append(feature_view)
    return views


def select(results: Results, _: PredictionFiles, link: Link) -> Selected:
    rows = _rows_with(results.table("shortcuts/samples"), link["feature"])
    return Selected(results.reference, rows)


def edited_cases(_: Plan, results: Results, finding: Finding) -> list[Case]:
    return load_cases(results.cache_file("shortcuts/failures.json")).get(finding.subject, [])
