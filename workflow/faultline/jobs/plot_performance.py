from pathlib import Path

from faultline.data.results import read_result
from faultline.models.figures import performance_figure
from faultline.plotting import save


def plot_performance(table: Path, figure: list[Path]) -> None:
    save(performance_figure(read_result(table)), figure)
