"""The figures that need scores: ROC and precision-recall curves, and the reliability diagram."""

from itertools import cycle, product

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from faultline.auditing.plotting import (
    COLOURS,
    GREY,
    legend_below,
    new_figure,
    panels,
    shorten,
    show_message,
)

_STYLES = [
    {"color": colour, "linestyle": line} for line, colour in product(("-", "--", ":"), COLOURS[:6])
]
_DATASETS = 4  # that get a row of panels each, where there are several classes


def _square(axes: Axes, x: str, y: str) -> None:
    axes.set(xlabel=x, ylabel=y, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))


def curves_figure(points: pd.DataFrame, classes: pd.DataFrame) -> Figure:
    """A line for each dataset where there is one class, and otherwise for each class."""
    by, title = (
        "dataset" if points["class"].nunique() == 1 else "class",
        "ROC and precision-recall curves",
    )
    parts = [
        own for _, own in points.groupby("class" if by == "dataset" else "dataset", sort=False)
    ]
    title += f" of the first {_DATASETS} datasets" * (len(parts) > _DATASETS)
    parts = parts[:_DATASETS]
    figure = new_figure(
        f"{title}. A dot marks the operating point.", 9, 1 + 3.6 * max(len(parts), 1)
    )
    if not parts:
        show_message(
            figure.add_subplot(), "The curves need scores, and labels of at least two classes."
        )
        return figure
    styles = dict(zip(points[by].unique(), cycle(_STYLES)))
    marks = classes[classes["subgroup"] == "all"].set_index(["dataset", "class"])
    for part, (roc, pr) in zip(parts, panels(figure, len(parts), 2), strict=True):
        roc.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
        for name, own in part.groupby(by, sort=False):
            mark, style = marks.loc[tuple(own.iloc[0][["dataset", "class"]])], styles[name]
            area = f" (AUC {mark['auc']:.2f})" * (len(parts) == 1)
            roc.plot(
                [0, *(1 - own["specificity"])],
                [0, *own["recall"]],
                label=f"{shorten(str(name), 28)}{area}",
                **style,
            )
            pr.step([0, *own["recall"]], [own["precision"].iloc[0], *own["precision"]], **style)
            dot = {
                "color": style["color"],
                "markeredgecolor": "white",
                "markeredgewidth": 1,
                "markersize": 8,
                "zorder": 3,
            }
            roc.plot(1 - mark["specificity"], mark["recall"], "o", **dot)
            pr.plot(mark["recall"], mark["precision"], "o", **dot)
        _square(roc, "False-positive rate (1 − specificity)", "Recall (sensitivity)")
        _square(pr, "Recall (sensitivity)", "Precision")
        for axes in (roc, pr):
            axes.set_title(shorten(part["class" if by == "dataset" else "dataset"].iloc[0]))
    legend_below(figure)
    return figure


def reliability_figure(bins: pd.DataFrame) -> Figure:
    figure = new_figure("How often the likeliest class is right, with 95 % intervals", 7.5, 5.6)
    if bins.empty:
        show_message(figure.add_subplot(), "The diagram needs scores and labels.")
        return figure
    main, counts = panels(figure, 2, 1, sharex=True, height_ratios=[3.5, 1])[:, 0]
    main.plot([0, 1], [0, 1], color=GREY, label="calibrated")
    for (name, own), style in zip(bins.groupby("dataset", sort=False), cycle(_STYLES)):
        main.vlines(
            own["confidence"], own["observed_low"], own["observed_high"], style["color"], alpha=0.5
        )
        main.plot(
            own["confidence"], own["observed"], marker="o", label=shorten(str(name), 28), **style
        )
        counts.plot(own["confidence"], own["n"] / own["n"].sum(), marker="o", markersize=3, **style)
    _square(main, "", "Share that is right")
    main.set_xlim(bins["bin_from"].min() - 0.01, 1.01)
    counts.set(xlabel="Probability of the likeliest class", ylabel="Samples", ylim=(0, None))
    counts.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    legend_below(figure)
    return figure
