"""Figures of single triplets: region maps and the sheet of virtual images."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.tri import LinearTriInterpolator, Triangulation, UniformTriRefiner
from scipy.special import expit

from faultline.arrays import Array
from faultline.auditing.plotting import BLUE, INK, RED, legend_below, new_figure, panels, shorten

_WEIGHTS = ["weight_1", "weight_2", "weight_3"]
_CORNERS = np.array([(0, 0), (1, 0), (0.5, np.sqrt(3) / 2)])
_SCORES = LinearSegmentedColormap.from_list("score", [RED, "#F7F7F7", BLUE])


def _show(axes: Axes, pixels: Array, extent: tuple[float, ...] | None = None) -> None:
    image = pixels[..., 0] if pixels.shape[-1] == 1 else pixels
    axes.imshow(image, "gray", vmin=0, vmax=255, extent=extent, zorder=3)  # type: ignore[arg-type]


def maps_figure(points: pd.DataFrame, corners: dict[int, Array]) -> Figure:
    """`corners` holds each triplet's three images."""
    triplets = list(points.groupby("triplet", sort=False))
    columns = min(3, len(triplets))
    rows = -(-len(triplets) // columns)
    title = "Region maps: the model's decision on mixtures of three real images"
    figure = new_figure(title, max(6.5, 1.2 + 3 * columns), 0.9 + 3.2 * rows)
    grid = panels(figure, rows, columns)
    for axes in grid.flat:
        axes.set_axis_off()
    for axes, (triplet, own) in zip(grid.flat, triplets, strict=False):
        plane = own[_WEIGHTS].to_numpy() @ _CORNERS
        mesh = Triangulation(plane[:, 0], plane[:, 1], _cells(own))
        linear = LinearTriInterpolator(mesh, own["margin"])
        fine, margins = UniformTriRefiner(mesh).refine_field(own["margin"], linear, subdiv=2)
        style = {"cmap": _SCORES, "vmin": 0, "vmax": 1, "rasterized": True}
        axes.tripcolor(fine, expit(margins), shading="gouraud", **style)
        if own["margin"].min() < 0 < own["margin"].max():
            axes.tricontour(mesh, own["margin"], [0], colors=INK, linewidths=1)
            axes.plot([], [], color=INK, label="decision boundary")
        for (x, y), pixels, up in zip(_CORNERS, corners[triplet], (-1, -1, 1), strict=True):
            half = 0.17 * np.array(pixels.shape[:2]) / max(pixels.shape[:2])
            y += up * (half[0] + 0.01)
            _show(axes, pixels, (x - half[1], x + half[1], y - half[0], y + half[0]))
        first = own.iloc[0]
        rivals = own["class"][own["class"] != first["true_class"]].mode()
        kept = f"{first['share']:.0%} {shorten(first['true_class'], 18)}"
        lost = "".join(f", rest mostly {shorten(name, 16)}" for name in rivals[:1])
        lost *= bool(first["share"] < 0.995)
        axes.set_title(f"{shorten(first['group'], 28)} ({first['example']})\n{kept}{lost}")
        axes.set(xlim=(-0.2, 1.2), ylim=(-0.37, 1.24), aspect="equal")
    scale = ScalarMappable(Normalize(0, 1), _SCORES)
    label = "Probability of the true class against its best rival"
    figure.colorbar(scale, ax=grid, shrink=0.8, aspect=30, label=label)
    legend_below(figure)
    return figure


def _cells(points: pd.DataFrame) -> list[list[int]]:
    """The lattice's triangles. Delaunay would add slivers along the rounded edges."""
    weights = points[_WEIGHTS[1:]].to_numpy()
    steps = (weights / weights[weights > 0].min()).round().astype(int).tolist()
    at = {(j, k): index for index, (j, k) in enumerate(steps)}
    shapes = [[(j, k), (j + d, k), (j, k + d)] for j, k in at for d in (1, -1)]
    return [[at[point] for point in shape] for shape in shapes if set(shape) <= at.keys()]


def sheet_figure(points: pd.DataFrame, pictures: dict[int, Array]) -> Figure:
    """`pictures` holds each triplet's images, in the order of its points."""
    triplets = list(points.groupby("triplet", sort=False))
    title = "Virtual images: mixtures of images A, B and C, and the class that the model gives them"
    figure = new_figure(title, 9.5, 0.9 + 1.45 * len(triplets))
    grid = panels(figure, len(triplets), len(triplets[0][1]))
    for row, (triplet, own) in zip(grid, triplets, strict=True):
        for axes, pixels, (_, point) in zip(row, pictures[triplet], own.iterrows(), strict=True):
            _show(axes, pixels)
            right = point["class"] == point["true_class"]
            verdict = f"{'✓' if right else '✗'} {shorten(point['class'], 14)}"
            axes.set_xlabel(verdict, color=BLUE if right else RED)
            axes.set(xticks=[], yticks=[])
        row[0].set_ylabel(shorten(own["group"].iloc[0], 36).replace(", ", "\n"), fontsize=8)
    for axes, weights in zip(grid[0], triplets[0][1][_WEIGHTS].to_numpy(), strict=True):
        used = [name for name, weight in zip("ABC", weights, strict=True) if weight]
        axes.set_title(
            f"{used[0]} (real)" if len(used) == 1 else f"({' + '.join(used)}) / {len(used)}"
        )
    return figure
