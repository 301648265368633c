"""The report's section on the repair: what it mends, what it costs, or why there is none."""

import json
from collections.abc import Iterator

import pandas as pd

from faultline.auditing import grading
from faultline.auditing.blocks import (
    Block,
    Cell,
    Section,
    counted,
    decimals,
    percent,
    points,
    ranged,
    shown,
    table,
    yes_no,
)
from faultline.auditing.results import Results
from faultline.errors import joined

_METHODS = {
    "temperature": "scales the scores by a temperature",
    "prior": "scales the scores and moves each class's",
    "gentle refit": "refits the last layer, close to its old weights",
    "refit": "refits the last layer",
    "self-trained refit": "refits the last layer, on the labels and on guesses for the rest",
}
_JUDGED = {
    "held_out": "held-out ids",
    "cross_validated": "cross-validation",
    "final_test": "a final test",
}
_TOLD = 4


def _measure(row: pd.Series) -> str:
    name = row["metric"].replace("_", " ").replace("brier", "Brier")
    return f"{name} of “{row['class']}”" if row.get("class") else name


def _value(column: str) -> Cell:
    return lambda row: (
        decimals(row[column], 3) if row["metric"] == "brier_score" else percent(row[column])
    )


def _place(row: pd.Series) -> str:
    return f"{row['subject']} in {row['dataset']}" if row.get("subject") else row["dataset"]


def _listed(start: str, rows: pd.DataFrame) -> list[str]:
    """One sentence, if there are rows. It names a measure where that changes."""
    moves, last = [], ""
    for _, row in rows.iterrows():
        named, last = f"{_measure(row)} " * (_measure(row) != last), _measure(row)
        before, after = (_value(column)(row) for column in ("before", "after"))
        moves.append(f"{named}on {_place(row)} (from {before} to {after})")
    return [f"{start}: {joined(moves, _TOLD)}."] * bool(moves)


def _needs(targets: pd.DataFrame) -> Iterator[str]:
    for _, row in targets[targets["more_labels"] > 0].head(_TOLD).iterrows():
        count, has = (
            int(row["more_labels"]),
            f"{_place(row)} has {counted(row['labelled'], 'label')}",
        )
        if row["verdict"] == "too_few_labels":
            yield (
                f"{has}, and a repair needs labels for at least {counted(count, 'more id')} there."
            )
        else:
            yield f"{has}. About {count:,} more would show whether the gain seen there is real."


def _none(targets: pd.DataFrame, attempts: pd.DataFrame, *, labelling: bool) -> str:
    if targets.empty:
        return "No repair was tried, since no finding calls for one."
    if attempts.empty:
        advice = " `labelling: {}` chooses samples to label."
        return "No repair was tried, since there are too few labels." + advice * (not labelling)
    harmed = [name for names in attempts["harmed"] for name in names.split("; ") if name]
    if (attempts["p_value"] > grading.LEVEL / 2).all() or not harmed:
        limited = " With no hidden layer to refit, only the scores could be corrected."
        return (
            "No repair was verified: none was clearly better on ids that it was not fitted on."
            + limited * (set(attempts["method"]) == {"prior"})
        )
    return (
        "No repair was verified: those that help cost too much on "
        f"{joined(list(dict.fromkeys(harmed)), _TOLD)}. Train the model on more such data."
    )


def _delivered(results: Results) -> str:
    written = json.loads((results.cache / "repair/written.json").read_bytes())
    if written["model"]:
        beside = written["beside"]
        others = f", with {joined(beside, len(beside))} beside it" if beside else ""
        return f"The repaired model is repair/model.onnx{others}."
    sentences = []
    if written["problem"]:
        sentences.append("No model file was written.")
        if not results.is_anonymous:  # an error can name a file
            sentences.append(written["problem"])
    if len(results.table("repair/correction")):
        sentences.append(
            "repair/correction.csv has it: multiply each log-probability by `slope`, add `bias`, "
            "and take the softmax."
        )
    return " ".join(sentences)


def _mends_only_probabilities(targets: pd.DataFrame) -> bool:
    return set(targets["metric"][targets["verdict"] == "better"]) == {"brier_score"}


def _headline(targets: pd.DataFrame, kept: pd.Series) -> str:
    method = _METHODS[kept["method"]]
    if not _mends_only_probabilities(targets):
        return f"A repair was verified, and it {method}."
    if not (changed := int(kept["changed_predictions"])):
        return (
            f"Only the probabilities are better: the repair {method}, and changes no prediction. "
            "The model makes the same errors as before."
        )
    return (
        f"Only the probabilities are clearly better: the repair {method}. It changes "
        f"{counted(changed, 'prediction')}, which mends no finding on the model's errors."
    )


def _verdict(row: pd.Series) -> str:
    if (row["metric"], row["verdict"]) == ("brier_score", "better"):
        return "only the probabilities are better"
    return row["verdict"].replace("_", " ")


def _verified(results: Results, targets: pd.DataFrame, kept: pd.Series) -> tuple[str, list[str]]:
    rows, better = results.table("repair/results"), targets["verdict"] == "better"
    lead = f"{_headline(targets, kept)} {_delivered(results)}".strip()
    overall = rows["metric"] == "balanced_accuracy"
    said = _listed("Clearly better", targets[better])
    said += _listed("In the final test", rows[overall & (rows["judged"] == "final_test")])
    if len(rest := targets[~better & (targets["verdict"] != "too_few_labels")]):
        said.append(
            f"Not clearly better: {joined([_place(row) for _, row in rest.iterrows()], _TOLD)}."
        )
    lower = rows["verdict"] == "worse"
    listed = rows["dataset"].isin(rows["dataset"][lower & overall])
    worse = rows[lower & (overall | ~listed)].sort_values("difference", kind="stable")
    said += _listed("Clearly worse", worse) or ["No measure got clearly worse."]
    if len(worse) and "shortcut" in set(targets["kind"][better]):
        said[-1] += (
            " Where the shortcut is present, it made the audited model look better than it is."
        )
    return lead, said


def section(results: Results) -> Section:
    targets, attempts = (results.table(f"repair/{name}") for name in ("targets", "attempts"))
    distinct, blocks = targets.drop_duplicates(["dataset", "subject", "metric"]), []
    change: dict[str, str | Cell] = {
        "Measure": _measure,
        "Before": _value("before"),
        "After": _value("after"),
        "Gain, in points": ranged("difference", "difference_low", "difference_high", points),
        "Verdict": lambda row: row["verdict"].replace("_", " "),
    }
    if len(kept := attempts[attempts["kept"].astype(bool)]):
        lead, said = _verified(results, distinct, kept.iloc[0])
        about: dict[str, str | Cell] = {
            "Dataset": "dataset",
            "Judged by": lambda row: _JUDGED[row["judged"]],
        }
        by_finding: dict[str, str | Cell] = {"Finding": "finding", **change, "Verdict": _verdict}
        blocks = [
            Block(
                "What does it do for each finding?",
                [
                    "The findings still describe the audited model, and a repair changes "
                    "none of them."
                ],
                table=table("repair/targets.csv", targets, by_finding),
            ),
            Block(
                "What does it change on each dataset?",
                [],
                results.figure("repair/changes"),
                "Balanced accuracy is the mean of the classes' recalls.",
                table("repair/results.csv", results.table("repair/results"), about | change),
            ),
        ]
    else:
        lead, said = _none(targets, attempts, labelling=results.has("labelled_verdicts")), []
    tried: dict[str, str | Cell] = {
        "Method": "method",
        "Targets": "targets",
        "Mean gain, in points": shown("gain", points),
        "Predictions changed": lambda row: f"{row['changed_predictions']:,}",
        "Costs too much on": "harmed",
        "Verified": shown("verified", yes_no),
        "Kept": shown("kept", yes_no),
    }
    if len(attempts):
        rule = (
            "Of the verified repairs, the simplest is kept unless another gains over 2 points more."
        )
        blocks.append(
            Block("What was tried?", [rule], table=table("repair/attempts.csv", attempts, tried))
        )
    needs = list(dict.fromkeys(_needs(distinct)))
    return Section("Repair", [lead, *said, *needs], blocks, lead=[lead, *(said or needs[:1])])
