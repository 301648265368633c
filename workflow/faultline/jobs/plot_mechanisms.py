from pathlib import Path

import numpy as np

from faultline.data.results import read_result
from faultline.mechanisms.figures import comparison_figure
from faultline.mechanisms.sheets import implicit_errors_figure, proposals_figure, saliency_figure
from faultline.plotting import save


def plot_comparison(table: Path, figure: list[Path]) -> None:
    save(comparison_figure(read_result(table)), figure)


def plot_saliency(
    pictures: Path,
    maps: Path,
    tables: tuple[Path, Path, Path, Path],
    saliency: list[Path],
    proposals: list[Path],
    implicit_errors: list[Path],
) -> None:
    mapped, typical, patches, errors = map(read_result, tables)
    both = zip(np.load(pictures, "r"), np.load(maps, "r"), strict=True)
    views = dict(zip(mapped["row"], both, strict=True))
    save(saliency_figure(mapped, views), saliency)
    save(proposals_figure(typical, patches, views), proposals)
    save(implicit_errors_figure(errors, views), implicit_errors)
