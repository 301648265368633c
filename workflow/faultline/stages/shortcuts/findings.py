"""Findings on features that the model uses, and notes on those that only the data has."""

from collections.abc import Iterator

import pandas as pd

from faultline.auditing.findings import Finding, NotChecked, evidence
from faultline.auditing.interventions.findings import describe_flips, flip_chart, flip_effect
from faultline.auditing.results import Results
from faultline.errors import joined
from faultline.stages.shortcuts.stage import SHORTCUT

_IF_USED = (
    "If it is a fair reason for the class, list it under `shortcuts.expected`. If not, remove it "
    "from the training data or give it to all classes alike, and train again."
)
_IF_IGNORED = (
    "This model needs nothing. Another that is trained on such data may learn the feature."
)


def describe_trial(row: pd.Series) -> str:
    """A paragraph on a row of features.csv."""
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
        if strongest["verdict"] == "undecided":
            yield NotChecked(
                f"Whether the model uses {feature}, which goes with “{strongest['class']}”: the "
                f"experiment was not clear. {describe_flips(strongest)}"
            )
        else:
            with_same_verdict = rows["class"][rows["verdict"] == strongest["verdict"]]
            yield _feature_finding(strongest, with_same_verdict, results.reference)

    classes = results.table("shortcuts/classes")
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


def _feature_finding(row: pd.Series, classes: pd.Series, dataset: str) -> Finding:
    feature = row["feature"]
    class_names = _quote_classes(classes, 3)
    is_used = row["verdict"] == "used"
    if is_used:
        title = f"The model relies on {feature} to predict {class_names}"
    else:
        title = f"In {dataset}, {class_names} goes with {feature}, but the model ignores that"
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
        cause=f"shortcut for {row['class']}" if is_used else "",
    )
