"""The report's section on the repair: what it mends, what it costs, or why there is none."""

from collections.abc import Iterator

import pandas as pd

from faultline.auditing.blocks import (
    Block,
    Cell,
    Section,
    decimals,
    number,
    percent,
    points,
    ranged,
    shown,
    table,
    yes_no,
)
from faultline.auditing.results import Results
from faultline.errors import counted, joined
from faultline.stages.repair.evaluation import ONE_SIDED_LEVEL
from faultline.stages.repair.sites_report import describe_sites, sites_block
from faultline.stages.repair.stage import DELIVERY_FILE, Delivery

_METHOD_PHRASES = {
    "site thresholds": "gives each site a threshold of its own",
    "temperature": "scales the scores by a temperature",
    "prior": "scales the scores and moves each class's",
    "gentle refit": "refits the last layer, close to its old weights",
    "refit": "refits the last layer",
    "self-trained refit": "refits the last layer, on the labels and on guesses for the rest",
}
_JUDGED_BY = {
    "held_out": "held-out ids",
    "cross_validated": "cross-validation",
    "final_test": "a final test",
}
_MAX_LISTED = 4


def section(results: Results) -> Section:
    attempts = results.table("repair/attempts")
    kept = attempts[attempts["kept"].astype(bool)]
    # Several findings can share a target.
    targets = results.table("repair/targets").drop_duplicates(["dataset", "subject", "metric"])
    label_requests = list(dict.fromkeys(_request_labels(targets)))

    if kept.empty:
        has_labelling = results.has("labelled_verdicts")
        headline = _explain_no_repair(targets, attempts, has_labelling=has_labelling)
        changes = []
        blocks = []
    else:
        headline = " ".join([_describe_repair(targets, kept.iloc[0]), *_describe_files(results)])
        changes = _describe_changes(targets, results.table("repair/results"))
        changes.append(_describe_basis(results))
        blocks = [_findings_block(results), _datasets_block(results)]
    if not attempts.empty:
        blocks.append(_attempts_block(attempts))
    opening = [headline, *changes]
    sites = results.table("repair/thresholds").query("method != 'unchanged'")
    if len(sites):
        blocks.insert(0, sites_block(sites))
        if attempts.empty:
            opening = describe_sites(sites)  # in place of saying that no repair was tried
        elif not _improved_metrics(targets) - {"brier_score"}:
            opening = describe_sites(sites) + opening  # decisions matter more than probabilities
        elif kept["method"].iloc[0] == "site thresholds":
            opening += describe_sites(sites)
    lead = opening if changes else [*opening, *label_requests[:1]]
    return Section("Repair", [*opening, *label_requests], blocks, lead=lead)


def _improved_metrics(targets: pd.DataFrame) -> set[str]:
    return set(targets["metric"][targets["verdict"] == "better"])


def _explain_no_repair(
    targets: pd.DataFrame, attempts: pd.DataFrame, *, has_labelling: bool
) -> str:
    if targets.empty:
        return "No repair was tried, since no finding calls for one."
    if attempts.empty:
        text = "No repair was tried, since there are too few labels."
        if not has_labelling:
            text += " `labelling: {}` chooses samples to label."
        return text

    harmed = [name for names in attempts["harmed"] for name in names.split("; ") if name]
    if (attempts["p_value"] > ONE_SIDED_LEVEL).all() or not harmed:
        text = "No repair was verified: none was clearly better on ids that it was not fitted on."
        if set(attempts["method"]) - {"site thresholds"} == {"prior"}:
            text += " With no hidden layer to refit, only the scores could be corrected."
        return text
    return (
        "No repair was verified: those that help cost too much on "
        f"{joined(list(dict.fromkeys(harmed)), _MAX_LISTED)}. Train the model on more such data."
    )


def _request_labels(targets: pd.DataFrame) -> Iterator[str]:
    for _, row in targets[targets["more_labels"] > 0].head(_MAX_LISTED).iterrows():
        n_more = int(row["more_labels"])
        opening = f"The repair has {counted(row['labelled'], 'label')} for {_subset_name(row)}"
        if row["verdict"] == "too_few_labels":
            more_ids = counted(n_more, "more id")
            yield f"{opening}, and needs labels for at least {more_ids} there."
        else:
            yield (
                f"{opening}. About {n_more:,} more would show whether the gain seen there is real."
            )


def _describe_repair(targets: pd.DataFrame, kept: pd.Series) -> str:
    method = _METHOD_PHRASES[kept["method"]]
    if _improved_metrics(targets) != {"brier_score"}:
        return f"A repair was verified, and it {method}."
    n_changed = int(kept["changed_predictions"])
    if not n_changed:
        return (
            f"Only the probabilities are better: the repair {method}, and changes no prediction. "
            "The model makes the same errors as before."
        )
    return (
        f"Only the probabilities are clearly better: the repair {method}. It changes "
        f"{counted(n_changed, 'prediction')}, which mends no finding on the model's errors."
    )


def _describe_basis(results: Results) -> str:
    """What the repair was fitted on, and what its figures were measured on."""
    fitted = results.table("repair/fitted")["dataset"].value_counts(sort=False)
    sources = [f"{count:,} of {dataset}" for dataset, count in fitted.items()]
    changes = results.table("repair/results")
    final = list(changes["dataset"][changes["judged"] == "final_test"].unique())
    ending = (
        "There was no final test, so those ids also chose the repair, and may flatter it. For one, "
        "name a labelled candidate in `repair.hold_out`."
    )
    if final:
        ending = (
            f"The final test, which had no part in choosing it, was {joined(final, _MAX_LISTED)}."
        )
    return (
        f"It was fitted on {counted(fitted.sum(), 'sample')}: {joined(sources, 2 * _MAX_LISTED)}. "
        f"The figures are from ids that the fit did not see. {ending}"
    )


def _describe_files(results: Results) -> Iterator[str]:
    delivery = Delivery.load(results.cache / DELIVERY_FILE)
    if delivery.model:
        companions = ""
        if delivery.beside:
            companions = f", with {joined(delivery.beside)} beside it"
        yield f"The repaired model is repair/model.onnx{companions}."
        return
    if delivery.problem:
        yield "No model file was written."
        if not results.is_anonymous:  # an error can name a file
            yield delivery.problem
    if not results.table("repair/correction").empty:
        yield (
            "repair/correction.csv has it: multiply each log-probability by `slope`, add `bias`, "
            "and take the softmax."
        )


def _describe_changes(targets: pd.DataFrame, changes: pd.DataFrame) -> list[str]:
    is_better = targets["verdict"] == "better"
    is_overall = changes["metric"] == "balanced_accuracy"
    final_test = changes[is_overall & (changes["judged"] == "final_test")]
    unimproved = targets[~is_better & (targets["verdict"] != "too_few_labels")]

    sentences = []
    if is_better.any():
        sentences.append(f"Clearly better: {_list_changes(targets[is_better])}.")
    if not final_test.empty:
        sentences.append(f"In the final test: {_list_changes(final_test)}.")
    if not unimproved.empty:
        names = [_subset_name(row) for _, row in unimproved.iterrows()]
        sentences.append(f"Not clearly better: {joined(names, _MAX_LISTED)}.")

    # Where a dataset's balanced accuracy is worse, its other metrics go unsaid.
    is_worse = changes["verdict"] == "worse"
    dataset_is_worse = changes["dataset"].isin(changes["dataset"][is_worse & is_overall])
    worse = changes[is_worse & (is_overall | ~dataset_is_worse)]
    if worse.empty:
        return [*sentences, "No measure got clearly worse."]
    costs = f"Clearly worse: {_list_changes(worse.sort_values('difference', kind='stable'))}."
    if "shortcut" in set(targets["kind"][is_better]):
        costs += " Where the shortcut is present, it made the audited model look better than it is."
    return [*sentences, costs]


def _list_changes(rows: pd.DataFrame) -> str:
    """A metric is named only where it differs from the one before."""
    phrases = []
    previous_metric = ""
    for _, row in rows.iterrows():
        change = f"from {_format_before(row)} to {_format_after(row)}"
        phrase = f"on {_subset_name(row)} ({change} in {counted(row['n'], 'sample')})"
        metric = _metric_name(row)
        phrases.append(phrase if metric == previous_metric else f"{metric} {phrase}")
        previous_metric = metric
    return joined(phrases, _MAX_LISTED)


def _subset_name(row: pd.Series) -> str:
    return f"{row['subject']} in {row['dataset']}" if row.get("subject") else row["dataset"]


def _metric_name(row: pd.Series) -> str:
    name = row["metric"].replace("_", " ").replace("brier", "Brier")
    return f"{name} of “{row['class']}”" if row.get("class") else name


def _format_value(metric: str, value: float) -> str:
    return decimals(value, 3) if metric == "brier_score" else percent(value)


def _format_before(row: pd.Series) -> str:
    return _format_value(row["metric"], row["before"])


def _format_after(row: pd.Series) -> str:
    return _format_value(row["metric"], row["after"])


def _format_verdict(row: pd.Series) -> str:
    return row["verdict"].replace("_", " ")


def _format_verdict_on_finding(row: pd.Series) -> str:
    if row["metric"] == "brier_score" and row["verdict"] == "better":
        return "only the probabilities are better"
    return _format_verdict(row)


_CHANGE_COLUMNS: dict[str, str | Cell] = {
    "Measure": _metric_name,
    "Samples": shown("n", number),
    "Before": _format_before,
    "After": _format_after,
    "Gain, in points": ranged("difference", "difference_low", "difference_high", points),
}


def _findings_block(results: Results) -> Block:
    columns: dict[str, str | Cell] = {
        "Finding": "finding",
        **_CHANGE_COLUMNS,
        "Verdict": _format_verdict_on_finding,
    }
    return Block(
        "What does it do for each finding?",
        ["The findings still describe the audited model, and a repair changes none of them."],
        table=table("repair/targets.csv", results.table("repair/targets"), columns),
    )


def _datasets_block(results: Results) -> Block:
    columns: dict[str, str | Cell] = {
        "Dataset": "dataset",
        "Judged by": lambda row: _JUDGED_BY[row["judged"]],
        **_CHANGE_COLUMNS,
        "Verdict": _format_verdict,
    }
    return Block(
        "What does it change on each dataset?",
        [],
        results.figure("repair/changes"),
        "Balanced accuracy is the mean of the classes' recalls.",
        table("repair/results.csv", results.table("repair/results"), columns),
    )


def _attempts_block(attempts: pd.DataFrame) -> Block:
    columns: dict[str, str | Cell] = {
        "Method": "method",
        "Targets": "targets",
        "Mean gain, in points": shown("gain", points),
        "Predictions changed": lambda row: f"{row['changed_predictions']:,}",
        "Costs too much on": "harmed",
        "Verified": shown("verified", yes_no),
        "Kept": shown("kept", yes_no),
    }
    return Block(
        "What was tried?",
        ["Of the verified repairs, the one that gains most over all the findings is kept."],
        table=table("repair/attempts.csv", attempts, columns),
    )
