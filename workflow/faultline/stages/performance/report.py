"""The report's section on performance.

`thresholds` maps the positive class of each yes-or-no task to its threshold. So it has one entry
for a binary model, several for a multi-label model, and none for a multi-class model.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from faultline.auditing.blocks import (
    MOST_ROWS,
    Block,
    Cell,
    Section,
    Table,
    decimals,
    linked,
    percent,
    probability,
    shown,
    table,
    with_bounds,
    yes_no,
)
from faultline.auditing.grading import NOTABLE_DROP
from faultline.auditing.performance_text import describe_recall
from faultline.auditing.results import Results
from faultline.errors import counted, joined
from faultline.stages.performance.by_id import by_id_block, describe_by_id
from faultline.stages.performance.findings import (
    has_logged_decisions,
    threshold_rule,
    unlabelled_datasets,
)
from faultline.stages.performance.intersection_findings import ERROR_NAMES
from faultline.stats.intervals import Estimate

_MAX_CHART_DATASETS = 8
_MAX_PRINTED_ROWS = 24
_MAX_LOSSES = 3
_INTERVALS = "Brackets hold 95 % confidence intervals."
_PAPER_CAPTIONS = {
    "disparities.csv": "Error rates of each two subgroups, counting rows.",
    "risk_calibration.csv": f"Calibration of the predicted risk, counting rows. {_INTERVALS}",
}


_ACCURACY = with_bounds("accuracy")
_AUC = with_bounds("auc", lambda auc: decimals(auc, 3))


def section(results: Results) -> Section | None:
    if not results.has("performance"):
        return None
    performance = results.table("performance")
    classes = results.table("classes")
    thresholds = results.table("operating_points").set_index("class")["threshold"]

    on_accuracy = {
        row["dataset"]: _describe_accuracy(row, results.reference, len(thresholds) > 1)
        for _, row in performance.drop_duplicates("dataset").iterrows()
    }
    accuracy_block = _accuracy_block(results, on_accuracy)
    decided = has_logged_decisions(results)
    on_classes = list(_describe_classes(classes, thresholds, by_logged_decisions=decided))
    on_unlabelled = _describe_unlabelled(results)
    warnings = _warn_of_optimism(results)
    if not on_classes:
        verdicts = list(on_accuracy.values())
        return Section("Performance", verdicts, [accuracy_block], warnings, lead=on_unlabelled)

    blocks = [_classes_block(results, thresholds)]
    if len(results.table("curves")):
        blocks.append(_curves_block(results))
    blocks.append(accuracy_block)
    if len(results.table("disparities")):
        blocks.append(_disparities_block(results))
    if len(results.table("intersections")):
        blocks.append(_intersections_block(results))
    if len(results.table("risk_calibration")):
        blocks.append(_risk_block(results))
    if len(results.table("calibration_error")):
        blocks.append(_calibration_block(results))

    headline = []
    if len(thresholds) == 1:
        headline = on_classes[:1]
    elif performance["n"].iloc[0]:
        headline = list(on_accuracy.values())[:1]
    remarks = _describe_weights(results) + _describe_threshold_rule(results) + on_unlabelled
    key_metrics = _KeyMetrics.choose(performance, classes, thresholds)
    measures = key_metrics.chart()
    paper = {f"Performance, counting rows. {_INTERVALS}": key_metrics.printed_table()}
    if results.has("per_id/classes"):
        by_id = describe_by_id(results)
        on_classes = [*by_id, *(f"Counting rows: {text}" for text in on_classes)]
        headline = [*by_id[:1], *(f"Counting rows: {text}" for text in headline)]
        blocks.insert(0, by_id_block(results))
        key_metrics = _KeyMetrics.choose(
            results.table("per_id/performance"), results.table("per_id/classes"), thresholds
        ).by_id()
        measures = {f"{heading}, by id": bars for heading, bars in key_metrics.chart().items()}
        paper[f"Performance, counting ids. {_INTERVALS}"] = key_metrics.printed_table()
    paper |= {
        caption: block.table
        for block in blocks
        if block.table and (caption := _PAPER_CAPTIONS.get(block.table.source))
    }
    return Section(
        "Performance",
        on_classes + remarks,
        blocks,
        warnings,
        lead=headline + remarks,
        losses=_describe_losses(results),
        measures=measures,
        signed=key_metrics.printed_table(),
        paper=paper,
    )


def _describe_accuracy(row: pd.Series, reference: str, is_multi_label: bool) -> str:
    name = row["dataset"]
    if name == reference and name != "reference":
        name += " (the reference)"
    if not row["n"]:
        return f"{name} has no labels in its table."
    verb = "gets every class right" if is_multi_label else "is right"
    auc = "" if pd.isna(row["auc"]) else f", with an AUC of {decimals(row['auc'], 3)}"
    text = f"On {name} the model {verb} on {_ACCURACY(row)} of {counted(row['n'], 'sample')}{auc}."
    if row["unlabelled"]:
        text += f" {counted(row['unlabelled'], 'more row')} had no label."
    return text


def _describe_classes(
    classes: pd.DataFrame, thresholds: pd.Series, *, by_logged_decisions: bool
) -> Iterator[str]:
    """A sentence for each labelled dataset."""
    whole = classes.query("subgroup == 'all' and labelled > 0")
    for position, (_, rows) in enumerate(whole.groupby("dataset", sort=False)):
        if len(thresholds) == 1:
            positive = rows[rows["class"] == thresholds.index[0]].iloc[0]
            basis = _describe_basis(thresholds.iloc[0], by_logged_decisions=by_logged_decisions)
            yield _describe_detection(positive, basis, is_first=position == 0)
        elif rows["n"].any():
            yield _describe_weakest_class(rows.loc[rows["recall_high"].idxmin()], thresholds)


def _describe_basis(threshold: float, *, by_logged_decisions: bool) -> str:
    if by_logged_decisions:
        return "By its logged decisions, the model"
    if pd.isna(threshold):
        return "The model"
    return f"At a threshold of {probability(threshold)}, the model"


def _describe_detection(row: pd.Series, basis: str, *, is_first: bool) -> str:
    finds = f"finds {row['found']:,} of {row['n']:,} “{row['class']}”"
    dataset = row["dataset"]
    opening = f"{basis} {finds} in {dataset}" if is_first else f"In {dataset} it {finds}"
    rates = [
        f"a {name} of {with_bounds(column)(row)}"
        for name, column in (("sensitivity", "recall"), ("specificity", "specificity"))
        if pd.notna(row[column])
    ]
    return f"{opening}: {', at '.join(rates)}."


def _describe_weakest_class(row: pd.Series, thresholds: pd.Series) -> str:
    measure = describe_recall("sensitivity" if len(thresholds) else "recall", row["class"])
    threshold = thresholds.get(row["class"])
    at_threshold = "" if pd.isna(threshold) else f", at a threshold of {probability(threshold)}"
    return (
        f"Of the classes in {row['dataset']}, the most clearly weak has a {measure} of "
        f"{with_bounds('recall')(row)}{at_threshold}."
    )


def _describe_losses(results: Results) -> list[str]:
    """A sentence for each class whose recall has clearly and notably fallen on a whole dataset."""
    gaps = results.table("class_gaps").query(
        "subgroup == 'all' and clear == True and `class` != ''"
    )
    falls = gaps[gaps["gap"] >= NOTABLE_DROP].sort_values("gap", ascending=False, kind="stable")
    sentences = []
    for (class_name, measure), rows in falls.groupby(["class", "measure"], sort=False):
        values = [f"{row.value:.1%} in {row.dataset}" for row in rows.itertuples()]
        sentences.append(
            f"The {describe_recall(measure, class_name)} falls from "
            f"{rows['others_value'].iloc[0]:.1%} in the reference to "
            f"{joined(values, _MAX_CHART_DATASETS)}."
        )
    if n_more := len(sentences[_MAX_LOSSES:]):
        sentences[_MAX_LOSSES:] = [f"It also falls for {counted(n_more, 'class', 'classes')}."]
    return sentences


def _describe_unlabelled(results: Results) -> list[str]:
    datasets = unlabelled_datasets(results)
    if not datasets:
        return []
    verb = "has" if len(datasets) == 1 else "have"
    return [f"{joined(datasets, 4)} {verb} no labels, so the accuracy there is not known."]


def _describe_weights(results: Results) -> list[str]:
    if not results.scope.weighted:
        return []
    return [
        f"The rates in {joined(results.scope.weighted, 4)} are weighted, and the counts are of "
        "rows. The stages that cannot allow for weights, such as the shift tests, were not run."
    ]


def _describe_threshold_rule(results: Results) -> list[str]:
    rule = threshold_rule(results)
    if not rule:
        return []
    metric = "sensitivity" if rule.recall else "specificity"
    target = rule.recall or rule.specificity or 0
    return [
        f"The threshold was chosen on {rule.dataset}, for a {metric} of at least {100 * target:g}%."
    ]


def _warn_of_optimism(results: Results) -> list[str]:
    rule = threshold_rule(results)
    if not rule or rule.dataset not in results.n_samples:
        return []
    dataset = rule.dataset
    return [f"The threshold was chosen on {dataset}, so the figures for {dataset} are optimistic."]


def _samples_view(row: pd.Series) -> dict[str, str]:
    subgroup = "" if row["subgroup"] == "all" else row["subgroup"]
    return {"view": "images", "dataset": row["dataset"], "subgroup": subgroup}


def _accuracy_block(results: Results, on_accuracy: dict[str, str]) -> Block:
    """`on_accuracy` has a sentence for each dataset."""
    performance = results.table("performance")
    sentences = []
    for dataset, rows in performance.groupby("dataset", sort=False):
        text = on_accuracy[dataset]
        subgroups = rows.iloc[1:].dropna(subset="accuracy")
        if len(subgroups) > 1:
            lowest = subgroups.loc[subgroups["accuracy"].idxmin()]
            text += f" The lowest subgroup is {lowest['subgroup']}, at {_ACCURACY(lowest)}."
        sentences.append(text)
    columns: dict[str, str | Cell] = {
        "Dataset": "dataset",
        "Subgroup": "subgroup",
        "n": "n",
        "Accuracy": _ACCURACY,
        "Balanced accuracy": with_bounds("balanced_accuracy"),
        "AUC": _AUC,
    }
    return Block(
        "How often is the model right?",
        sentences,
        figure=results.figure("performance"),
        caption=(
            "Lines are 95 % intervals, in which the rows of one id count together. Among many "
            "subgroups, one will be lowest by chance alone. Accuracy also changes with the mix of "
            "classes."
        ),
        table=linked(table("performance.csv", performance, columns), performance, 2, _samples_view),
    )


def _classes_block(results: Results, thresholds: pd.Series) -> Block:
    rows = results.table("classes").query("labelled > 0")
    rows = rows[rows["class"].isin(thresholds.index) if len(thresholds) else rows["n"] > 0]
    if len(rows) > MOST_ROWS:  # the table will be cut, so whole datasets go first
        rows = rows.sort_values("subgroup", key=lambda names: names != "all", kind="stable")
    columns: dict[str, str | Cell] = {
        "Dataset": "dataset",
        "Subgroup": "subgroup",
        "Class": "class",
        "Found": lambda row: f"{row['found']:,} of {row['n']:,}",
        "Sensitivity" if len(thresholds) else "Recall": with_bounds("recall"),
        "Specificity": with_bounds("specificity"),
        "Precision": with_bounds("precision"),
        "NPV": with_bounds("npv"),
        "AUC": _AUC,
        "Average precision": with_bounds("average_precision"),
    }

    def class_view(row: pd.Series) -> dict[str, str]:
        return _samples_view(row) | {"truth": results.class_filter(row["class"])}

    return Block(
        "How well is each class found?",
        [],
        figure=results.figure("classes"),
        caption=(
            "Sensitivity, or recall, is the share of a class that is found, and specificity the "
            "share of the other samples that are cleared. Precision is how often the model is "
            "right when it names the class, and the negative predictive value (NPV) when it does "
            "not. Both change with how common the class is."
        ),
        table=linked(table("classes.csv", rows, columns), rows, 3, class_view),
    )


def _curves_block(results: Results) -> Block:
    return Block(
        "What would another threshold give?",
        [],
        figure=results.figure("curves"),
        caption=(
            "Each point of a line is one threshold. The AUC is the area under the left curve, and "
            "the average precision that under the right."
        ),
    )


def _disparities_block(results: Results) -> Block:
    def side_by_side(column: str) -> Cell:
        return lambda row: f"{percent(row[column])} and {percent(row[f'other_{column}'])}"

    rows = results.table("disparities").sort_values("clear", ascending=False, kind="stable")
    columns: dict[str, str | Cell] = {
        "Dataset": "dataset",
        "Subgroup": "subgroup",
        "Against": "other_subgroup",
        "False-positive rates": side_by_side("fpr"),
        "False-negative rates": side_by_side("fnr"),
        "Base rates": side_by_side("base_rate"),
        "Precisions": side_by_side("precision"),
        "Clear trade": shown("clear", yes_no),
    }
    explanation = (
        "A trade is clear where the first subgroup surely gets more false positives, and the "
        "second more false negatives. Where base rates differ, even a calibrated model has one."
    )
    return Block(
        "Do its errors fall differently on subgroups?",
        [explanation],
        table=table("disparities.csv", rows, columns),
    )


def _intersections_block(results: Results) -> Block:
    rows = results.table("intersections")
    columns: dict[str, str | Cell] = {
        "Dataset": "dataset",
        "Subgroup": "subgroup",
        "Error": lambda row: ERROR_NAMES[row["error"]],
        "Its rate": shown("rate", percent),
        "The rest's": shown("others_rate", percent),
        "Clear": shown("clear", yes_no),
        "Only in combination": shown("alone", yes_no),
    }
    explanation = (
        "These combinations of two attributes have the highest error rates against the rest. The "
        "last column says where neither attribute by itself accounts for that."
    )
    return Block(
        "Does a combination of two attributes fare worse?",
        [explanation],
        table=table("intersections.csv", rows, columns),
    )


def _risk_block(results: Results) -> Block:
    rows = results.table("risk_calibration")
    sentences = []
    for row in rows.query("subgroup == 'all'").itertuples():
        text = (
            f"On {row.dataset}, the mean risk is {percent(row.mean_risk)}, and "
            f"{percent(row.observed)} are positive."
        )
        sentences.append(f"{text} That is clearly off." if row.far_off else text)
    columns: dict[str, str | Cell] = {
        "Dataset": "dataset",
        "Subgroup": "subgroup",
        "Mean risk": shown("mean_risk", percent),
        "Observed": with_bounds("observed"),
        "Intercept": with_bounds("intercept", decimals),
        "Slope": with_bounds("slope", decimals),
    }
    return Block(
        "Are its risks right?",
        sentences,
        figure=results.figure("risk_calibration") if len(results.table("risk_curve")) else None,
        caption=(
            "Below the grey line, the model overestimates the risk. The ideal intercept is 0, and "
            "the ideal slope 1. A slope under 1 says that its risks are too extreme."
        ),
        table=table("risk_calibration.csv", rows, columns),
    )


def _calibration_block(results: Results) -> Block:
    rows = results.table("calibration_error")
    sentences = []
    for row in rows.itertuples():
        verdict = (
            f"clearly off, by {100 * row.error:.1f} points" if row.clear else "not clearly off"
        )
        sentences.append(f"On {row.dataset}, confidence is {verdict}.")
    columns: dict[str, str | Cell] = {
        "Dataset": "dataset",
        "Calibration error": with_bounds("error"),
        "Expected by chance": shown("expected_error", percent),
        "Best temperature": shown("temperature", decimals),
    }
    return Block(
        "Can its confidence be trusted?",
        sentences,
        figure=results.figure("calibration"),
        caption=(
            "A calibrated model follows the grey line. Below it, the model is surer than it "
            "should be."
        ),
        table=table("calibration_error.csv", rows, columns),
    )


@dataclass(frozen=True)
class _KeyMetrics:
    """What the summary and the printed validation show."""

    source: str
    rows: pd.DataFrame
    metrics: dict[str, str]  # columns, by their headings
    size_column: str
    size_heading: str = "Labelled"

    @staticmethod
    def choose(
        performance: pd.DataFrame, classes: pd.DataFrame, thresholds: pd.Series
    ) -> "_KeyMetrics":
        """The metrics of a binary model's positive class, or else the accuracies."""
        if len(thresholds) != 1:
            metrics = {"Accuracy": "accuracy", "Balanced accuracy": "balanced_accuracy"}
            return _KeyMetrics("performance.csv", performance[performance["n"] > 0], metrics, "n")
        metrics = {"Sensitivity": "recall", "Specificity": "specificity", "Precision": "precision"}
        rows = classes[(classes["class"] == thresholds.index[0]) & (classes["labelled"] > 0)]
        return _KeyMetrics("classes.csv", rows, metrics, "labelled")

    def by_id(self) -> "_KeyMetrics":
        return replace(self, source=f"per_id/{self.source}", size_heading="Labelled ids")

    def chart(self) -> dict[str, dict[str, Estimate]]:
        """By heading, and then by dataset."""
        whole = self.rows[self.rows["subgroup"] == "all"].head(_MAX_CHART_DATASETS)
        chart = {}
        for heading, column in self.metrics.items():
            estimates = {
                row["dataset"]: Estimate(row[column], row[f"{column}_low"], row[f"{column}_high"])
                for _, row in whole.dropna(subset=column).iterrows()
            }
            if estimates:
                chart[heading] = estimates
        return chart

    def printed_table(self) -> Table:
        """Whole datasets, and the subgroups that are most surely weak in the first two metrics."""
        upper_bounds = [f"{column}_high" for column in self.metrics.values()][:2]
        is_whole = self.rows["subgroup"] == "all"
        priority = self.rows[upper_bounds].min(axis=1) - is_whole
        n_printed = max(_MAX_PRINTED_ROWS, is_whole.sum())
        printed = self.rows.loc[sorted(priority.nsmallest(n_printed).index)]
        columns: dict[str, str | Cell] = {
            "Dataset": "dataset",
            "Subgroup": "subgroup",
            self.size_heading: lambda row: f"{row[self.size_column]:,}",
            **{heading: with_bounds(column) for heading, column in self.metrics.items()},
        }
        if "npv" in printed:
            columns["NPV"] = with_bounds("npv")
        columns["AUC"] = lambda row: decimals(row["auc"], 3)
        return replace(table(self.source, printed, columns), total=len(self.rows))
