from pathlib import Path

from faultline.core.plotting import save
from faultline.core.tables import TableFile
from faultline.stages.performance.figures import performance_figure


def plot_performance(table: TableFile, figure: list[Path]) -> None:
    save(performance_figure(table.read()), figure)
