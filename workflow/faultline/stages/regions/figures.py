"""Figures of the composition by group, region maps, and the sheet of virtual images."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.tri import LinearTriInterpolator, Triangulation, UniformTriRefiner
from scipy.special import expit

from faultline.arrays import Array
from faultline.auditing.plotting import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    MAX_ROWS,
    ORANGE,
    RED,
    label_rows,
    legend_below,
    new_figure,
    panels,
    save,
    shorten,
    show_message,
)
from faultline.auditing.tables import TableFile
from faultline.errors import counted
from faultline.stages.regions.maps import SHEET_CORNERS, WEIGHT_COLUMNS

_CLASS_COLOURS = (*COLOURS, "#332288", "#882255", "#555555")
_SCORE_COLOURS = LinearSegmentedColormap.from_list("score", [RED, "#F7F7F7", BLUE])
_CORNERS = np.array([(0, 0), (1, 0), (0.5, np.sqrt(3) / 2)])
_GROUP_LABEL = "Group (true class, subgroup)"


def plot_regions(
    summary: TableFile,
    maps: TableFile,
    sheet: TableFile,
    sheet_images: Path,
    composition: list[Path],
    share_correct: list[Path],
    region_maps: list[Path],
    virtual_images: list[Path],
) -> None:
    summary_rows = summary.read()
    save(composition_figure(summary_rows), composition)
    save(share_correct_figure(summary_rows), share_correct)

    sheet_points = sheet.read()
    images = dict(zip(sheet_points["triplet"].unique(), np.load(sheet_images), strict=True))
    save(sheet_figure(sheet_points, images), virtual_images)
    corner_images = {triplet: mixtures[SHEET_CORNERS] for triplet, mixtures in images.items()}
    save(maps_figure(maps.read(), corner_images), region_maps)


def _weakest_groups(summary: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Return the rows of as many groups as fit, and a note for the title if some are left out."""
    rows = summary[summary["level"] == "group"]
    n_groups = rows["group"].nunique()
    if n_groups <= MAX_ROWS:
        return rows, ""
    kept_shares = rows[rows["class"] == rows["true_class"]].set_index("group")["share"]
    if kept_shares.empty:
        groups = rows["group"].unique()[:MAX_ROWS]
    else:
        groups = kept_shares.nsmallest(MAX_ROWS).index
    return rows[rows["group"].isin(groups)], f" ({MAX_ROWS} weakest of {n_groups} groups)"


def composition_figure(summary: pd.DataFrame) -> Figure:
    group_rows, title_note = _weakest_groups(summary)
    colours: tuple[str, ...]
    if summary["class"].nunique() > len(_CLASS_COLOURS):
        segments = _three_segments(group_rows)
        colours = (BLUE, ORANGE, GREY)
    else:
        overall = summary[summary["level"] == "overall"]
        segments = pd.concat([group_rows, overall.assign(group="all, classes weighed equally")])
        segments["segment"] = "predicted " + segments["class"].map(shorten)
        colours = _CLASS_COLOURS
    shares = segments.pivot_table("share", "group", "segment", "sum", fill_value=0, sort=False)
    starts = shares.cumsum(axis=1) - shares

    title = f"Which class holds the space between a group's samples{title_note}"
    figure = new_figure(title, 8.5, 1.9 + 0.25 * len(shares))
    axes = figure.add_subplot()
    for name, colour in zip(shares.columns, colours, strict=False):
        axes.barh(range(len(shares)), shares[name], left=starts[name], color=colour, label=name)
    label_rows(axes, [shorten(group, 60) for group in shares.index])
    axes.set(xlim=(0, 1), xlabel="Mean share of the triangle", ylabel=_GROUP_LABEL)
    legend_below(figure, 5)
    return figure


def _three_segments(group_rows: pd.DataFrame) -> pd.DataFrame:
    """With too many classes to colour, a bar has the true class, the largest other and the rest."""
    names = ["own class", "main rival (after →)", "other classes"]
    bars = []
    for group, rows in group_rows.groupby("group", sort=False):
        is_true_class = rows["class"] == rows["true_class"]
        largest_other = rows[~is_true_class & (rows["share"] > 0.005)].nlargest(1, "share")
        label = shorten(str(group), 30)
        if not largest_other.empty:
            label += f" → {shorten(largest_other['class'].iloc[0], 26)}"
        true_share = rows["share"][is_true_class].sum()
        other_share = largest_other["share"].sum()
        shares = [true_share, other_share, 1 - true_share - other_share]
        bars.append(pd.DataFrame({"group": label, "segment": names, "share": shares}))
    return pd.concat(bars)


def share_correct_figure(summary: pd.DataFrame) -> Figure:
    rows, title_note = _weakest_groups(summary)
    rows = rows[rows["class"] == rows["true_class"]].reset_index(drop=True)
    title = f"Share of the space between samples that keeps their class{title_note}"
    figure = new_figure(title, 8.5, 1.9 + 0.25 * len(rows))
    axes = figure.add_subplot()
    if rows.empty:
        show_message(axes, "The triplets mix classes, so no class is the correct one.")
        return figure
    axes.hlines(rows.index, rows["low"], rows["high"], BLUE, label="95 % interval, over ids")
    axes.plot(rows["share"], rows.index, "o", color=INK, label="mean over triplets")
    labels = [
        f"{shorten(row.group)}  ({counted(row.triplets, 'triplet')})" for row in rows.itertuples()
    ]
    label_rows(axes, labels)
    axes.set(xlim=(-0.02, 1.02), xlabel="Share of the triangle given to the true class")
    axes.set_ylabel(_GROUP_LABEL)
    legend_below(figure)
    return figure


def _show_image(
    axes: Axes, pixels: Array, extent: tuple[float, float, float, float] | None = None
) -> None:
    image = pixels[..., 0] if pixels.shape[-1] == 1 else pixels
    axes.imshow(image, "gray", vmin=0, vmax=255, extent=extent, zorder=3)


def maps_figure(points: pd.DataFrame, corner_images: dict[int, Array]) -> Figure:
    """`corner_images` holds each triplet's three images."""
    triplets = points.groupby("triplet", sort=False)
    n_columns = min(3, len(triplets))
    n_rows = int(np.ceil(len(triplets) / n_columns))
    title = "Region maps: the model's decision on mixtures of three real images"
    figure = new_figure(title, max(6.5, 1.2 + 3 * n_columns), 0.9 + 3.2 * n_rows)
    grid = panels(figure, n_rows, n_columns)
    for axes in grid.flat:
        axes.set_axis_off()
    for axes, (triplet, triplet_points) in zip(grid.flat, triplets, strict=False):
        _draw_regions(axes, triplet_points)
        _draw_corners(axes, corner_images[triplet])
        axes.set_title(_map_title(triplet_points))
        axes.set(xlim=(-0.2, 1.2), ylim=(-0.37, 1.24), aspect="equal")
    scale = ScalarMappable(Normalize(0, 1), _SCORE_COLOURS)
    label = "Probability of the true class against its best rival"
    figure.colorbar(scale, ax=grid, shrink=0.8, aspect=30, label=label)
    legend_below(figure)
    return figure


def _draw_regions(axes: Axes, points: pd.DataFrame) -> None:
    margins = points["margin"]
    x, y = (points[WEIGHT_COLUMNS].to_numpy() @ _CORNERS).T
    mesh = Triangulation(x, y, _lattice_triangles(points))
    interpolator = LinearTriInterpolator(mesh, margins)
    fine_mesh, fine_margins = UniformTriRefiner(mesh).refine_field(margins, interpolator, subdiv=2)
    axes.tripcolor(
        fine_mesh,
        expit(fine_margins),
        shading="gouraud",
        cmap=_SCORE_COLOURS,
        vmin=0,
        vmax=1,
        rasterized=True,
    )
    if margins.min() < 0 < margins.max():
        axes.tricontour(mesh, margins, [0], colors=INK, linewidths=1)
        axes.plot([], [], color=INK, label="decision boundary")


def _lattice_triangles(points: pd.DataFrame) -> list[list[int]]:
    """Triples of indices in `points`. Delaunay would add slivers along the rounded edges."""
    weights = points[WEIGHT_COLUMNS[1:]].to_numpy()
    step = weights[weights > 0].min()
    coordinates = (weights / step).round().astype(int).tolist()
    index_at = {(j, k): index for index, (j, k) in enumerate(coordinates)}
    triangles = []
    for j, k in index_at:
        for direction in (1, -1):
            vertices = [(j, k), (j + direction, k), (j, k + direction)]
            if all(vertex in index_at for vertex in vertices):
                triangles.append([index_at[vertex] for vertex in vertices])
    return triangles


def _draw_corners(axes: Axes, images: Array) -> None:
    """Two images go below the triangle, and the third above it."""
    size = np.array(images.shape[1:3])
    half_height, half_width = 0.17 * size / size.max()
    for (x, y), pixels, direction in zip(_CORNERS, images, (-1, -1, 1), strict=True):
        centre_y = y + direction * (half_height + 0.01)
        extent = (x - half_width, x + half_width, centre_y - half_height, centre_y + half_height)
        _show_image(axes, pixels, extent)


def _map_title(points: pd.DataFrame) -> str:
    example = points.iloc[0]
    title = (
        f"{shorten(example['group'], 28)} ({example['example']})\n"
        f"{example['share']:.0%} {shorten(example['true_class'], 18)}"
    )
    wrong_classes = points["class"][points["class"] != example["true_class"]]
    if example["share"] < 0.995 and not wrong_classes.empty:
        title += f", rest mostly {shorten(wrong_classes.mode().iloc[0], 16)}"
    return title


def sheet_figure(points: pd.DataFrame, images: dict[int, Array]) -> Figure:
    """`images` holds each triplet's virtual images, in the order of its points."""
    triplets = points.groupby("triplet", sort=False)
    weights = triplets.get_group(points["triplet"].iloc[0])[WEIGHT_COLUMNS].to_numpy()
    title = "Virtual images: mixtures of images A, B and C, and the class that the model gives them"
    figure = new_figure(title, 9.5, 0.9 + 1.45 * len(triplets))
    grid = panels(figure, len(triplets), len(weights))
    for row_of_axes, (triplet, triplet_points) in zip(grid, triplets, strict=True):
        for column, (_, point) in enumerate(triplet_points.iterrows()):
            _draw_virtual_image(row_of_axes[column], images[triplet][column], point)
        group = shorten(triplet_points["group"].iloc[0], 36)
        row_of_axes[0].set_ylabel(group.replace(", ", "\n"), fontsize=8)
    for axes, point_weights in zip(grid[0], weights, strict=True):
        axes.set_title(_mixture_title(point_weights))
    return figure


def _draw_virtual_image(axes: Axes, pixels: Array, point: pd.Series) -> None:
    _show_image(axes, pixels)
    mark, colour = ("✓", BLUE) if point["class"] == point["true_class"] else ("✗", RED)
    axes.set_xlabel(f"{mark} {shorten(point['class'], 14)}", color=colour)
    axes.set(xticks=[], yticks=[])


def _mixture_title(weights: Array) -> str:
    names = [name for name, weight in zip("ABC", weights, strict=True) if weight]
    if len(names) == 1:
        return f"{names[0]} (real)"
    return f"({' + '.join(names)}) / {len(names)}"
