from pathlib import Path

from faultline.data.results import read_result
from faultline.experiments import figures, shift_figures
from faultline.plotting import save


def plot_faults(tables: tuple[Path, Path], recall: list[Path], estimates: list[Path]) -> None:
    save(figures.recall_figure(read_result(tables[0])), recall)
    save(figures.estimates_figure(read_result(tables[1])), estimates)


def plot_preference(tables: tuple[Path, Path], cases: list[Path], agreement: list[Path]) -> None:
    save(figures.cases_figure(read_result(tables[0])), cases)
    save(figures.agreement_figure(read_result(tables[1])), agreement)


def plot_shift_paper(tables: tuple[Path, Path], rates: list[Path], scatter: list[Path]) -> None:
    save(shift_figures.rates_figure(read_result(tables[0])), rates)
    save(shift_figures.scatter_figure(read_result(tables[1])), scatter)


def plot_ablation(table: Path, figure: list[Path]) -> None:
    save(shift_figures.ablation_figure(read_result(table)), figure)
