from pathlib import Path

import numpy as np

from faultline.auditing.plotting import save
from faultline.auditing.tables import TableFile
from faultline.stages.mechanisms.figures import comparison_figure
from faultline.stages.mechanisms.sheets import (
    implicit_errors_figure,
    proposals_figure,
    saliency_figure,
)


def plot_comparison(table: TableFile, figure: list[Path]) -> None:
    save(comparison_figure(table.read()), figure)


def plot_saliency(
    pictures: Path,
    maps: Path,
    tables: list[TableFile],
    saliency: list[Path],
    proposals: list[Path],
    implicit_errors: list[Path],
) -> None:
    mapped, typical, patches, errors = (table.read() for table in tables)
    both = zip(np.load(pictures, "r"), np.load(maps, "r"), strict=True)
    views = dict(zip(mapped["row"], both, strict=True))
    save(saliency_figure(mapped, views), saliency)
    save(proposals_figure(typical, patches, views), proposals)
    save(implicit_errors_figure(errors, views), implicit_errors)
