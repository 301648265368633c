from pathlib import Path

import numpy as np

from faultline.auditing.plotting import save
from faultline.auditing.tables import TableFile
from faultline.stages.regions.figures import composition_figure, share_correct_figure
from faultline.stages.regions.map_figures import maps_figure, sheet_figure


def plot_regions(
    summary: TableFile,
    maps: TableFile,
    sheet: TableFile,
    pictures: Path,
    composition: list[Path],
    share_correct: list[Path],
    region_maps: list[Path],
    virtual_images: list[Path],
) -> None:
    groups, points = summary.read(), sheet.read()
    save(composition_figure(groups), composition)
    save(share_correct_figure(groups), share_correct)
    images = dict(zip(points["triplet"].unique(), np.load(pictures), strict=True))
    save(sheet_figure(points, images), virtual_images)
    weights = points.filter(like="weight_").to_numpy()[: len(points) // len(images)]
    corners = {triplet: own[weights.argmax(axis=0)] for triplet, own in images.items()}
    save(maps_figure(maps.read(), corners), region_maps)
