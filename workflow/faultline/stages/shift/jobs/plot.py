from pathlib import Path

from faultline.auditing.plotting import save
from faultline.auditing.tables import TableFile
from faultline.stages.shift.figures import distances_figure, map_figure, noise_figure


def plot_shift(
    tests: TableFile,
    distances: TableFile,
    points: TableFile,
    strips: list[Path],
    embedding_map: list[Path],
) -> None:
    save(distances_figure(tests.read(), distances.read()), strips)
    save(map_figure(points.read()), embedding_map)


def plot_noise(criterion: str, tests: TableFile, noise: TableFile, figure: list[Path]) -> None:
    save(noise_figure(tests.read(), noise.read(), criterion), figure)
