from pathlib import Path

from faultline.auditing import plotting
from faultline.auditing.tables import TableFile


def plot_repair(targets: TableFile, results: TableFile, figure: list[Path]) -> None:
    parts = results.read().query("metric == 'balanced_accuracy'").assign(subject="")
    within = targets.read().query("subject != '' and metric in ('accuracy', 'balanced_accuracy')")
    rows = [row for own in (parts, within) for row in own.itertuples()][: plotting.MAX_ROWS]
    drawn = plotting.new_figure("What does the repair change?", 7, 1.5 + 0.32 * max(len(rows), 2))
    axes, places = drawn.subplots(), range(len(rows))
    if rows:
        before, after = [row.before for row in rows], [row.after for row in rows]
        axes.hlines(places, before, after, plotting.GREY, linewidth=2)
        axes.plot(before, places, "o", color=plotting.ORANGE, label="The audited model")
        axes.plot(after, places, "D", color=plotting.BLUE, label="With the repair", markersize=5)
        names = [f"{row.subject} in {row.dataset}".removeprefix(" in ") for row in rows]
        plotting.label_rows(axes, list(map(plotting.shorten, names)))
        axes.set_xlabel("Balanced accuracy, on ids that the repair was not fitted on")
        plotting.legend_below(drawn)
    else:
        plotting.show_message(axes, "No repair was verified.")
    plotting.save(drawn, figure)
