from pathlib import Path

from faultline.auditing.plotting import save
from faultline.auditing.tables import TableFile
from faultline.data.kinds import load_saved
from faultline.stages.robustness.figures import accuracy_figure, coverage_figure, subgroups_figure
from faultline.stages.robustness.sheet import sheet_figure


def plot_robustness(
    max_drop: float,
    summary: TableFile,
    subgroups: TableFile,
    noticed: TableFile,
    accuracy: list[Path],
    heat_map: list[Path],
    coverage: list[Path],
) -> None:
    rows = summary.read()
    save(accuracy_figure(rows, noticed.read(), max_drop), accuracy)
    save(subgroups_figure(subgroups.read()), heat_map)
    save(coverage_figure(rows), coverage)


def plot_examples(examples: TableFile, figure: list[Path]) -> None:
    rows = examples.read()
    files = {*rows["before"], *rows["after"]}
    save(
        sheet_figure(rows, {name: load_saved(examples.path.parent / name) for name in files}),
        figure,
    )
