from pathlib import Path

from faultline.auditing.plotting import save
from studies.experiments import figures, shift_figures
from studies.experiments.tables import read_summary
from studies.simulation.figures import biases_figure, operations_figure


def plot_faults(tables: tuple[Path, Path], recall: list[Path], estimates: list[Path]) -> None:
    save(figures.recall_figure(read_summary(tables[0])), recall)
    save(figures.estimates_figure(read_summary(tables[1])), estimates)


def plot_preference(tables: tuple[Path, Path], cases: list[Path], agreement: list[Path]) -> None:
    save(figures.cases_figure(read_summary(tables[0])), cases)
    save(figures.agreement_figure(read_summary(tables[1])), agreement)


def plot_shift_paper(tables: tuple[Path, Path], rates: list[Path], scatter: list[Path]) -> None:
    save(shift_figures.rates_figure(read_summary(tables[0])), rates)
    save(shift_figures.scatter_figure(read_summary(tables[1])), scatter)


def plot_ablation(table: Path, figure: list[Path]) -> None:
    save(shift_figures.ablation_figure(read_summary(table)), figure)


def plot_evaluation(tables: tuple[Path, Path], biases: list[Path], operations: list[Path]) -> None:
    save(biases_figure(read_summary(tables[0])), biases)
    save(operations_figure(read_summary(tables[1])), operations)
