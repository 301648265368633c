from pathlib import Path

from faultline.data.results import read_result
from faultline.plotting import save
from faultline.simulation.figures import biases_figure, operations_figure


def plot_evaluation(tables: tuple[Path, Path], biases: list[Path], operations: list[Path]) -> None:
    save(biases_figure(read_result(tables[0])), biases)
    save(operations_figure(read_result(tables[1])), operations)
