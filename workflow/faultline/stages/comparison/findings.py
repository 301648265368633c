"""A finding for each dataset where the audited model is clearly worse than the other."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from faultline.auditing.findings import SEVERITIES, Chart, Effect, Finding, NotChecked, evidence
from faultline.auditing.grading import worst
from faultline.auditing.results import Results
from faultline.config.verdicts import Compare
from faultline.errors import joined
from faultline.stages.comparison.report import compare_settings, describe_metric, format_value
from faultline.stages.comparison.stage import REGRESSION

_MAX_NAMES = 4
_CONCENTRATION = 1.5  # how many times the whole dataset's loss a subgroup's must be, to stand out


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    comparison = results.table("comparison")
    settings = compare_settings(results)
    compared = set(comparison["dataset"])
    if unlabelled := [dataset for dataset in results.n_samples if dataset not in compared]:
        yield NotChecked(
            f"Comparison with {settings.model} on {joined(unlabelled)}: this needs labels."
        )
    for _, losses in comparison.query("verdict == 'worse'").groupby("dataset", sort=False):
        yield _regression(results, losses, settings)


def _loss(row: pd.Series) -> Effect:
    measure = f"loss in {row['measure'].replace('_', ' ')}"
    return Effect(measure, -row["difference"], -row["difference_high"], -row["difference_low"])


def _describe_subject(row: pd.Series) -> str:
    metric = describe_metric(row)
    return metric if row["subgroup"] == "all" else f"{metric} for {row['subgroup']}"


def _regression(results: Results, losses: pd.DataFrame, settings: Compare) -> Finding:
    grades = [REGRESSION.grade(_loss(row), settings.margin) for _, row in losses.iterrows()]
    losses = losses.assign(severity_rank=[SEVERITIES.index(grade) for grade in grades])
    losses = _most_specific_first(losses)
    row = losses.iloc[0]
    dataset = row["dataset"]
    subgroup = "" if row["subgroup"] == "all" else row["subgroup"]
    metric = _describe_subject(row)
    loss = _loss(row)

    summary = (
        f"On {dataset}, the {metric} is {format_value(row, 'value')}, and {settings.model} reaches "
        f"{format_value(row, 'compare_value')} on the same samples: a loss of {loss.in_points()}."
    )
    if others := [_describe_subject(other) for _, other in losses.iloc[1:].iterrows()]:
        summary += f" It is also worse in {joined(others, _MAX_NAMES)}."
    bars = [("this model", row["value"]), (settings.model, row["compare_value"])]
    broken_samples = evidence(
        "See the samples that it broke",
        "comparison_samples.csv",
        "images",
        dataset=dataset,
        subgroup=subgroup,
        outcome="wrong",
        truth=results.class_filter(row["class"]),
        rival="right",
    )
    both_models = evidence(
        "See both models", "comparison.csv", "compare", dataset=dataset, subgroup=subgroup
    )
    is_serious = losses["severity_rank"] < SEVERITIES.index("low")
    covered = losses[is_serious | (losses.index == row.name)]
    return Finding(
        kind=REGRESSION.name,
        severity=worst(grades),
        title=f"The {metric} is lower than that of {settings.model} in {dataset}",
        subject=subgroup or row["class"] or dataset,
        summary=summary,
        effect=loss,
        chart=Chart(metric, bars, shares=row["metric"] != "auc"),
        evidence=[broken_samples, both_models],
        next_step=f"Keep {settings.model} there, unless gains elsewhere are worth this loss.",
        dataset=dataset,
        about="the compared model",
        covers=[
            _loss(each).named(f"loss in {_describe_subject(each)} in {dataset}")
            for _, each in covered.iterrows()
        ],
    )


def _most_specific_first(losses: pd.DataFrame) -> pd.DataFrame:
    """Of the most severe losses, one that a single class or subgroup bears, or else the widest."""
    most_severe = losses[losses["severity_rank"] == losses["severity_rank"].min()]
    preferred_subgroups = _subgroups_that_stand_out(most_severe) or {"all"}
    is_in_one_class = most_severe.query("`class` != ''")["class"].nunique() == 1
    is_of_a_class = losses["class"] != ""
    penalties = {
        "other_subgroup": ~losses["subgroup"].isin(preferred_subgroups),
        "other_level": ~is_of_a_class if is_in_one_class else is_of_a_class,
        "is_auc": losses["metric"] == "auc",
    }
    order = ["severity_rank", *penalties, "difference_high"]
    return losses.assign(**penalties).sort_values(order, kind="stable")


def _subgroups_that_stand_out(losses: pd.DataFrame) -> set[str]:
    """Those that are their attribute's only value with a loss.

    A fault in one subgroup shows in the whole dataset too, but far more strongly in that subgroup.
    """
    sure_losses = -losses.groupby("subgroup")["difference_high"].min()
    min_loss = _CONCENTRATION * sure_losses.get("all", 0)
    attributes = {name: name.partition("=")[0] for name in sure_losses.index if name != "all"}
    n_values = Counter(attributes.values())
    return {
        subgroup
        for subgroup, attribute in attributes.items()
        if n_values[attribute] == 1 and sure_losses[subgroup] > min_loss
    }
