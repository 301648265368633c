from pathlib import Path

from faultline.data.results import read_result
from faultline.plotting import save
from faultline.shift.figures import distances_figure, map_figure, noise_figure


def plot_shift(
    tests: Path, distances: Path, points: Path, strips: list[Path], embedding_map: list[Path]
) -> None:
    save(distances_figure(read_result(tests), read_result(distances)), strips)
    save(map_figure(read_result(points)), embedding_map)


def plot_noise(criterion: str, tests: Path, noise: Path, figure: list[Path]) -> None:
    save(noise_figure(read_result(tests), read_result(noise), criterion), figure)
