from pathlib import Path

from faultline.auditing.plotting import save
from faultline.auditing.tables import TableFile
from faultline.stages.performance.figures import classes_figure, performance_figure
from faultline.stages.performance.score_figures import curves_figure, reliability_figure


def plot_performance(table: TableFile, figure: list[Path]) -> None:
    save(performance_figure(table.read()), figure)


def plot_classes(classes: TableFile, thresholds: TableFile, figure: list[Path]) -> None:
    save(classes_figure(classes.read(), list(thresholds.read()["class"])), figure)


def plot_scores(
    classes: TableFile,
    points: TableFile,
    bins: TableFile,
    curves: list[Path],
    reliability: list[Path],
) -> None:
    save(curves_figure(points.read(), classes.read()), curves)
    save(reliability_figure(bins.read()), reliability)
