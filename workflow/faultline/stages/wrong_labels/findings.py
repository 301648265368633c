"""Findings on wrong labels. Each `row` here is one of label_noise.csv."""

from collections.abc import Iterator

import pandas as pd

from faultline.auditing.blocks import ranged
from faultline.auditing.findings import Chart, Effect, Finding, NotChecked, evidence
from faultline.auditing.results import Results
from faultline.errors import counted, joined
from faultline.stages.wrong_labels.stage import NOTABLE_NOISE, WRONG_LABELS
from faultline.stats.intervals import binomial_interval

HOW_TO_REVIEW = (
    "Review the top of wrong_labels.csv. Fill in `corrected` in a copy, and add that to the "
    "dataset's `corrections`."
)
format_share = ranged("share", "share_low", "share_high")


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    undecided: dict[str, list[str]] = {}  # the datasets, by the reason
    for _, row in results.table("label_noise").iterrows():
        if row["severity"] != "low" or row["copies"]:
            yield _noise_finding(row)
        if not row["decided"]:
            undecided.setdefault(_why_undecided(row), []).append(row["dataset"])
    for reason, datasets in undecided.items():
        names = joined(list(dict.fromkeys(datasets)), 5)
        yield NotChecked(
            f"The share of wrong labels in {names}: {reason}. wrong_labels.csv still lists the "
            "likeliest."
        )


def _which_labels(row: pd.Series) -> str:
    if row["target"]:
        return f"labels for “{row['target']}” in {row['dataset']}"
    return f"labels in {row['dataset']}"


def _why_undecided(row: pd.Series) -> str:
    if pd.isna(row["share"]):
        return "that needs 100 labelled ids, and scores"
    return (
        "these samples are too few, or the model too unsure, to tell them from its own errors or "
        "from chance"
    )


def _is_notable(row: pd.Series) -> bool:
    """A smaller floor of disagreement may be the model's own errors."""
    return bool(row["decided"] and row["share_low"] >= NOTABLE_NOISE)


def describe_noise(row: pd.Series) -> str:
    labels = _which_labels(row)
    if not row["decided"]:
        text = f"The share of wrong {labels} is not known: {_why_undecided(row)}."
    elif _is_notable(row):
        text = (
            f"About {format_share(row)} of the {labels} look wrong, most often "
            f"“{row['commonest_label']}” where “{row['commonest_class']}” is likelier. Without "
            f"them, accuracy would be about {row['true_accuracy']:.1%}, and not "
            f"{row['accuracy']:.1%}. This assumes that a sample settles its class: where the "
            "outcome is partly chance, a surprising label is no error."
        )
    else:
        text = f"At most {row['share_high']:.1%} of the {labels} look carelessly wrong."
    if row["copies"]:
        verb = "conflicts" if row["copies"] == 1 else "conflict"
        text += f" {counted(row['copies'], 'label')} certainly {verb} with that of an exact copy."
    return text


def _noise_finding(row: pd.Series) -> Finding:
    measure = "share of the labels"
    conflict_share = row["copies"] / row["n"]
    if _is_notable(row) and row["share"] >= conflict_share:
        effect = Effect(measure, row["share"], row["share_low"], row["share_high"])
        title = f"About {effect.value:.0%} of the {_which_labels(row)} look wrong"
    else:
        effect = Effect(measure, *binomial_interval(conflict_share, row["n"]))
        title = f"Exact copies have different {_which_labels(row)}"
    dataset = row["dataset"]
    return Finding(
        kind=WRONG_LABELS.name,
        severity=row["severity"],
        title=title,
        subject=row["target"] or dataset,
        summary=describe_noise(row),
        effect=effect,
        chart=Chart(measure, [("probably wrong", effect.value)]),
        evidence=[evidence("See the suspects", "wrong_labels.csv", "labels", dataset=dataset)],
        next_step=HOW_TO_REVIEW,
        dataset=dataset,
    )
