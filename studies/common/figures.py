"""What the studies' figures share, beyond Faultline's own style."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from faultline.auditing.plotting import INK, SKY, label_rows, legend_below, new_figure
from studies.common.results import Verdict


def show_percentages(axes: Axes) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))


def aims_figure(verdicts: list[Verdict]) -> Figure:
    """A bar for each verdict that has an aim."""
    aimed = [verdict for verdict in verdicts if verdict.aim is not None]
    values = [verdict.value for verdict in aimed]
    aims = [verdict.aim for verdict in verdicts if verdict.aim is not None]
    positions = range(len(aimed))

    figure = new_figure("What was measured, beside its aim", 8, 1.4 + 0.35 * max(len(aimed), 1))
    axes = figure.subplots()
    axes.barh(positions, values, 0.6, color=SKY, label="Measured")
    axes.plot(aims, positions, "|", color=INK, markersize=16, markeredgewidth=2, label="Aim")
    label_rows(axes, [verdict.measure for verdict in aimed] or [""])
    legend_below(figure)
    return figure
