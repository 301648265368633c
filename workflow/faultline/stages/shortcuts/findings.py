"""Findings on features that the model uses, and notes on those that only the data has."""

from collections.abc import Iterator

import pandas as pd

from faultline.auditing.findings import Finding, NotChecked, evidence
from faultline.auditing.interventions.findings import describe_flips, flip_chart, flip_effect
from faultline.auditing.results import Results
from faultline.data.kinds import IMAGES
from faultline.errors import joined
from faultline.stages.shortcuts.features import SCENE
from faultline.stages.shortcuts.stage import SHORTCUT

_IF_USED = (
    "If it is a fair reason for the class, list it under `shortcuts.expected`. If not, remove it "
    "from the training data or give it to all classes alike, and train again."
)
_IF_IGNORED = (
    "This model needs nothing. Another that is trained on such data may learn the feature."
)


def _describe_background(row: pd.Series) -> str:
    name = f"“{row['class']}”"
    return (
        f"Another class's background turns {row['removed_flips']:.0%} of {row['removed_n']:.0f} "
        f"{name} objects away from it, and another of their own class {row['removed_sham']:.0%}. "
        f"A {name} background turns {row['added_flips']:.0%} of {row['added_n']:.0f} other objects "
        f"to it, against {row['added_sham']:.0%}. With the object painted out, the model still "
        f"says {name} for {row['in_class']:.0%} of these images, and {row['elsewhere']:.0%} of the "
        "others."
    )


def describe_trial(row: pd.Series) -> str:
    """A paragraph on a row of features.csv."""
    if row["kind"] == SCENE:
        return _describe_background(row)
    return (
        f"{row['in_class']:.0%} of the samples that the model calls “{row['class']}” have "
        f"{row['feature']}, and {row['elsewhere']:.0%} of the others. {describe_flips(row)}"
    )


def _quote_classes(classes: pd.Series, max_named: int) -> str:
    return joined([f"“{name}”" for name in classes], max_named)


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    trials = results.table("shortcuts/features")
    unexpected = trials[~trials["expected"].astype(bool)]
    for feature, rows in unexpected.groupby("feature", sort=False):
        strongest = rows.iloc[0]
        if strongest["kind"] == SCENE and strongest["verdict"] != "used":
            continue  # it is tried whether or not it goes with a class
        if strongest["verdict"] == "undecided":
            yield NotChecked(
                f"Whether the model uses {feature}, which goes with “{strongest['class']}”: the "
                f"experiment was not clear. {describe_flips(strongest)}"
            )
        else:
            with_same_verdict = rows[rows["verdict"] == strongest["verdict"]]
            yield _feature_finding(with_same_verdict, results.reference)

    classes = results.table("shortcuts/classes")
    is_untried = results.scope.input_kind is IMAGES and not (trials["kind"] == SCENE).any()
    if is_untried and classes["searched"].any():
        yield NotChecked(
            "Backgrounds: swapping them needs two classes of objects in scenes, and "
            "`columns.mask`, `columns.box` or `shortcuts.objects`."
        )
    if not classes["searched"].any():
        yield NotChecked(
            "Shortcuts, by experiment: this needs a class that the model predicts for 20 ids, and "
            "20 ids beside them."
        )
    elif not classes["searched"].all():
        skipped = _quote_classes(classes["class"][~classes["searched"]], 4)
        yield NotChecked(
            f"Shortcuts for {skipped}: only the 12 classes that are predicted most are searched, "
            "and each needs 20 ids."
        )


def _feature_finding(rows: pd.DataFrame, dataset: str) -> Finding:
    """About the first of a feature's trials."""
    row = rows.iloc[0]
    feature = row["feature"]
    class_names = _quote_classes(rows["class"], 3)
    is_used = row["verdict"] == "used"
    if is_used:
        title = f"The model relies on {feature} to predict {class_names}"
    else:
        title = f"In {dataset}, {feature} goes with {class_names}, but the model ignores that"
    link = evidence(
        "See it before and after", "shortcuts/features.csv", "shortcuts", feature=feature
    )
    return Finding(
        kind=SHORTCUT.name,
        severity=SHORTCUT.grade(row["removed_low"], row["added_low"], is_used=is_used),
        title=title,
        subject=feature,
        summary=describe_trial(row),
        effect=flip_effect(row),
        chart=flip_chart(row),
        evidence=[link],
        next_step=_IF_USED if is_used else _IF_IGNORED,
        dataset=dataset,
        covers=[
            flip_effect(each).named(f"flips of “{each['class']}” with {feature} in {dataset}")
            for _, each in rows.iterrows()
        ],
    )
