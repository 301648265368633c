from pathlib import Path

from matplotlib.ticker import PercentFormatter

from faultline.auditing import plotting
from faultline.auditing.tables import TableFile

_COLUMNS, _MOST = 3, 9


def plot_disagreement(noise: TableFile, disagreement: TableFile, figure: list[Path]) -> None:
    shares = noise.read().set_index(["dataset", "target"])
    curves = list(disagreement.read().groupby(["dataset", "target"], sort=False))[:_MOST]
    rows, columns = (len(curves) - 1) // _COLUMNS + 1 or 1, min(len(curves), _COLUMNS) or 1
    title = "Do the labels disagree with the model even where it is surest?"
    drawn = plotting.new_figure(title, max(2.8 * columns, 5.5), 1 + 2.2 * rows)
    panels = plotting.panels(drawn, rows, columns, sharey=True).ravel()
    for axes, (key, own) in zip(panels, curves, strict=False):
        axes.fill_between(
            own["rank"],
            own["disagreement_low"],
            own["disagreement_high"],
            color=plotting.SKY,
            alpha=0.3,
        )
        axes.plot(
            own["rank"], own["disagreement"], color=plotting.BLUE, label="Labels that disagree"
        )
        if shares["decided"][key]:
            axes.axhline(
                shares["share"][key],
                color=plotting.RED,
                linestyle="--",
                label="Estimated share of wrong labels",
            )
        axes.set_xticks([0.1, 0.9], ["surest", "least sure"])
        axes.set(
            title=plotting.shorten(", ".join(filter(None, key)), 30), ylim=(-0.02, 1), xlim=(0, 1)
        )
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    for axes in panels[len(curves) :]:
        plotting.show_message(
            axes, "" if curves else "No dataset has enough labelled ids with scores."
        )
    plotting.legend_below(drawn)
    plotting.save(drawn, figure)
