"""Forest plots of the metrics, ROC and precision-recall curves, and the reliability diagram."""

from itertools import cycle, product
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from faultline.auditing.plotting import (
    BLUE,
    COLOURS,
    GREY,
    MAX_ROWS,
    ORANGE,
    label_rows,
    legend_below,
    new_figure,
    panels,
    save,
    shorten,
    show_message,
)
from faultline.auditing.tables import TableFile

_LINE_STYLES = [
    {"color": colour, "linestyle": line} for line, colour in product(("-", "--", ":"), COLOURS[:6])
]
_OPERATING_POINT = {"markeredgecolor": "white", "markeredgewidth": 1, "markersize": 8, "zorder": 3}
_MAX_PANEL_ROWS = 4
_MAX_LABEL_LENGTH = 28


def plot_performance(table: TableFile, figure: list[Path]) -> None:
    save(performance_figure(table.read()), figure)


def plot_classes(classes: TableFile, thresholds: TableFile, figure: list[Path]) -> None:
    save(classes_figure(classes.read(), list(thresholds.read()["class"])), figure)


def plot_scores(
    classes: TableFile,
    points: TableFile,
    bins: TableFile,
    risks: TableFile,
    curves: list[Path],
    reliability: list[Path],
    risk_calibration: list[Path],
) -> None:
    save(curves_figure(points.read(), classes.read()), curves)
    save(reliability_figure(bins.read()), reliability)
    save(risk_figure(risks.read()), risk_calibration)


def performance_figure(performance: pd.DataFrame) -> Figure:
    metrics = {"accuracy": "Accuracy", "balanced_accuracy": "Balanced accuracy", "auc": "AUC"}
    rows = performance[performance["n"] > 0]
    return _forest_plot(rows, ["dataset"], metrics, "Performance by dataset and subgroup")


def classes_figure(classes: pd.DataFrame, positives: list[str]) -> Figure:
    """`positives` has the positive class of each yes-or-no task."""
    metrics = {
        "recall": "Sensitivity" if positives else "Recall",
        "specificity": "Specificity",
        "precision": "Precision",
    }
    if positives:
        rows = classes[classes["class"].isin(positives) & (classes["labelled"] > 0)].copy()
    else:
        rows = classes[classes["n"] > 0].copy()
    # With only positives or only negatives, precision is 0 or 1 whatever the model does.
    is_one_sided = (rows["n"] == 0) | (rows["n"] == rows["labelled"])
    rows.loc[is_one_sided, ["precision", "precision_low", "precision_high"]] = None

    if len(positives) == 1:
        title = f"Finding “{shorten(positives[0])}”, by dataset and subgroup"
        return _forest_plot(rows, ["dataset"], metrics, title)
    title = "Each class against the rest, by dataset and subgroup"
    return _forest_plot(rows, ["dataset", "class"], metrics, title)


def _forest_plot(
    rows: pd.DataFrame, label_columns: list[str], metrics: dict[str, str], title: str
) -> Figure:
    """A panel for each of `metrics`, which maps a column to its axis label."""
    title += ", with 95 % intervals"
    if len(rows) > MAX_ROWS:
        title += (
            f" (whole sets first, then the clearest low scores: {MAX_ROWS} of {len(rows)} rows)"
        )
        first_metric = next(iter(metrics))
        priority = rows[f"{first_metric}_high"].fillna(1) - 2 * (rows["subgroup"] == "all")
        rows = rows.loc[sorted(priority.nsmallest(MAX_ROWS).index)]
    rows = rows.reset_index(drop=True)
    figure = new_figure(title, 9.5, 1.7 + 0.2 * len(rows))
    if rows.empty:
        show_message(figure.add_subplot(), "No dataset has labels.")
        return figure

    is_whole = rows["subgroup"] == "all"
    labels = [_row_label(row, label_columns) for _, row in rows.iterrows()]
    for axes, metric in zip(panels(figure, 1, 3, sharey=True)[0], metrics, strict=True):
        _draw_intervals(axes, rows[is_whole], metric, "whole dataset", BLUE, "s")
        _draw_intervals(axes, rows[~is_whole], metric, "subgroup", ORANGE, "o")
        label_rows(axes, labels)
        axis_label = metrics[metric]
        if rows[metric].isna().all():
            axis_label += " (not defined here)"
        axes.set(xlabel=axis_label, xlim=(-0.03, 1.03))
        if metric == "auc":
            axes.xaxis.set_major_formatter("{x:.2f}")
    legend_below(figure)
    return figure


def _row_label(row: pd.Series, columns: list[str]) -> str:
    names = list(row[columns])
    if row["subgroup"] != "all":
        names.append(row["subgroup"])
    size = f"{row['n']:,}"
    if "labelled" in row:
        size += f" of {row['labelled']:,}"
    return f"{shorten(', '.join(names))}  (n = {size})"


def _draw_intervals(
    axes: Axes, rows: pd.DataFrame, metric: str, label: str, colour: str, marker: str
) -> None:
    if len(rows):
        axes.hlines(rows.index, rows[f"{metric}_low"], rows[f"{metric}_high"], colour)
        axes.plot(rows[metric], rows.index, marker, color=colour, label=label)


def _set_percent_axes(axes: Axes, x_label: str, y_label: str) -> None:
    axes.set(xlabel=x_label, ylabel=y_label, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))


def curves_figure(points: pd.DataFrame, classes: pd.DataFrame) -> Figure:
    """A line for each dataset where there is one class, and otherwise for each class."""
    has_one_class = points["class"].nunique() == 1
    line_column = "dataset" if has_one_class else "class"
    panel_column = "class" if has_one_class else "dataset"
    panel_rows = list(points.groupby(panel_column, sort=False))
    title = "ROC and precision-recall curves"
    if len(panel_rows) > _MAX_PANEL_ROWS:
        title += f" of the first {_MAX_PANEL_ROWS} datasets"
        panel_rows = panel_rows[:_MAX_PANEL_ROWS]
    height = 1 + 3.6 * max(len(panel_rows), 1)
    figure = new_figure(f"{title}. A dot marks the operating point.", 9, height)
    if not panel_rows:
        message = "The curves need scores, and labels of at least two classes."
        show_message(figure.add_subplot(), message)
        return figure

    styles = dict(zip(points[line_column].unique(), cycle(_LINE_STYLES)))
    metrics = classes[classes["subgroup"] == "all"].set_index(["dataset", "class"])
    grid = panels(figure, len(panel_rows), 2)
    for (panel_name, panel_points), (roc_axes, pr_axes) in zip(panel_rows, grid, strict=True):
        roc_axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
        for line_name, curve in panel_points.groupby(line_column, sort=False):
            start = curve.iloc[0]
            operating = metrics.loc[start["dataset"], start["class"]]
            style = styles[line_name]
            label = shorten(str(line_name), _MAX_LABEL_LENGTH)
            if len(panel_rows) == 1:
                label += f" (AUC {operating['auc']:.2f})"
            recall = [0, *curve["recall"]]
            roc_axes.plot([0, *(1 - curve["specificity"])], recall, label=label, **style)
            pr_axes.step(recall, [start["precision"], *curve["precision"]], **style)
            dot = {"color": style["color"], **_OPERATING_POINT}
            roc_axes.plot(1 - operating["specificity"], operating["recall"], "o", **dot)
            pr_axes.plot(operating["recall"], operating["precision"], "o", **dot)
        _set_percent_axes(roc_axes, "False-positive rate (1 − specificity)", "Recall (sensitivity)")
        _set_percent_axes(pr_axes, "Recall (sensitivity)", "Precision")
        for axes in (roc_axes, pr_axes):
            axes.set_title(shorten(panel_name))
    legend_below(figure)
    return figure


def reliability_figure(bins: pd.DataFrame) -> Figure:
    figure = new_figure("How often the likeliest class is right, with 95 % intervals", 7.5, 5.6)
    if bins.empty:
        show_message(figure.add_subplot(), "The diagram needs scores and labels.")
        return figure
    diagram, histogram = panels(figure, 2, 1, sharex=True, height_ratios=[3.5, 1])[:, 0]
    diagram.plot([0, 1], [0, 1], color=GREY, label="calibrated")
    for (dataset, rows), style in zip(bins.groupby("dataset", sort=False), cycle(_LINE_STYLES)):
        confidence = rows["confidence"]
        label = shorten(str(dataset), _MAX_LABEL_LENGTH)
        diagram.vlines(
            confidence, rows["observed_low"], rows["observed_high"], style["color"], alpha=0.5
        )
        diagram.plot(confidence, rows["observed"], marker="o", label=label, **style)
        histogram.plot(confidence, rows["n"] / rows["n"].sum(), marker="o", markersize=3, **style)
    _set_percent_axes(diagram, "", "Share that is right")
    diagram.set_xlim(bins["bin_from"].min() - 0.01, 1.01)
    histogram.set(xlabel="Probability of the likeliest class", ylabel="Samples", ylim=(0, None))
    histogram.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    legend_below(figure)
    return figure


def risk_figure(points: pd.DataFrame) -> Figure:
    figure = new_figure("Observed against stated risk, with 95 % intervals", 6.5, 5.4)
    axes = panels(figure, 1, 1)[0, 0]
    if points.empty:
        show_message(axes, "The curve needs two classes, with 30 labelled samples of each.")
        return figure
    axes.plot([0, 1], [0, 1], color=GREY, label="calibrated")
    for (dataset, rows), style in zip(points.groupby("dataset", sort=False), cycle(_LINE_STYLES)):
        risk = rows["risk"]
        bounds = rows["observed_low"], rows["observed_high"]
        axes.fill_between(risk, *bounds, color=style["color"], alpha=0.15, linewidth=0)
        axes.plot(risk, rows["observed"], label=shorten(str(dataset), _MAX_LABEL_LENGTH), **style)
    _set_percent_axes(axes, "Risk that the model states", "Share that is positive")
    top = min(1.05 * points[["risk", "observed"]].max(axis=None), 1.02)
    axes.set(xlim=(-0.02 * top, top), ylim=(-0.02 * top, top))
    legend_below(figure)
    return figure
