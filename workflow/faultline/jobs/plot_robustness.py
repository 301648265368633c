from pathlib import Path

from faultline.data.results import read_result
from faultline.plotting import save
from faultline.robustness.figures import accuracy_figure, coverage_figure, subgroups_figure
from faultline.robustness.saving import load_saved
from faultline.robustness.sheet import sheet_figure


def plot_robustness(
    max_drop: float,
    summary: Path,
    subgroups: Path,
    noticed: Path,
    accuracy: list[Path],
    heat_map: list[Path],
    coverage: list[Path],
) -> None:
    rows = read_result(summary)
    save(accuracy_figure(rows, read_result(noticed), max_drop), accuracy)
    save(subgroups_figure(read_result(subgroups)), heat_map)
    save(coverage_figure(rows), coverage)


def plot_examples(examples: Path, figure: list[Path]) -> None:
    rows = read_result(examples)
    files = {*rows["before"], *rows["after"]}
    save(sheet_figure(rows, {name: load_saved(examples.parent / name) for name in files}), figure)
