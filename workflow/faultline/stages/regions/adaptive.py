"""The adaptive grid: area from interpolated margins, refined only where it is in doubt.

Inside a cell the logits are taken to be linear, so each class holds a polygon whose area is
exact. Dividing a cell shows how far its midpoints lie from that line. The part of a cell whose
margin is smaller than this error is in doubt, whether or not a boundary is known to cross it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from faultline.arrays import Array

Point = tuple[int, int, int]  # barycentric weights, times _FINEST
Triangle = tuple[Point, Point, Point]
Polygon = list[tuple[float, float]]  # its vertices, as the weights of a cell's last two corners

_FINEST = 128
_FIRST_DEPTH = 2
_WHOLE: Triangle = ((_FINEST, 0, 0), (0, _FINEST, 0), (0, 0, _FINEST))
# Halving a cell halves the error at a ReLU's kink, and quarters it where the margin is smooth.
_ERROR_KEPT = 0.5
# If the boundary is equally likely anywhere in the band of doubt, a quarter of it is misassigned.
_MISASSIGNED = 0.25


@dataclass(frozen=True)
class _Cell:
    corners: Triangle
    depth: int
    shares: dict[int, float]  # of this cell, by class
    risk: float  # the share of the whole triangle that is expected to be misassigned here


def adaptive_shares(logits_at: Callable[[Array], Array], tolerance: float) -> tuple[Array, int]:
    """Return each class's share of the triangle, and the number of points scored.

    `logits_at` maps weights (n_points, 3) to logits (n_points, n_classes).
    """
    logits_by_point: dict[Point, Array] = {}

    def score_new_points(triangles: Sequence[Triangle]) -> None:
        points = [point for triangle in triangles for point in (*triangle, *_midpoints(triangle))]
        new_points = [point for point in dict.fromkeys(points) if point not in logits_by_point]
        if new_points:
            logits = logits_at(np.array(new_points) / _FINEST)
            logits_by_point.update(zip(new_points, logits, strict=True))

    triangles = [_WHOLE]
    for _ in range(_FIRST_DEPTH - 1):
        triangles = [quarter for triangle in triangles for quarter in _quarters(triangle)]
    score_new_points(triangles)
    cells: list[_Cell] = []
    for triangle in triangles:
        cells += _divide(triangle, _FIRST_DEPTH, logits_by_point)

    while (risk := sum(cell.risk for cell in cells)) > tolerance:
        # Divide just enough of the riskiest cells, then check the risk again.
        cells.sort(key=lambda cell: -cell.risk)
        risk_to_divide = min(risk / 2, 1.5 * (risk - tolerance))
        cumulative_risk = np.cumsum([cell.risk for cell in cells])
        n_divided = 1 + int(np.searchsorted(cumulative_risk, risk_to_divide))
        riskiest, cells = cells[:n_divided], cells[n_divided:]
        score_new_points([cell.corners for cell in riskiest])
        for cell in riskiest:
            cells += _divide(cell.corners, cell.depth + 1, logits_by_point)

    shares = np.zeros(len(logits_by_point[_WHOLE[0]]))
    for cell in cells:
        for class_index, share in cell.shares.items():
            shares[class_index] += share / 4**cell.depth
    return shares / shares.sum(), len(logits_by_point)


def _midpoints(triangle: Triangle) -> Triangle:
    def middle(p: Point, q: Point) -> Point:
        return (p[0] + q[0]) // 2, (p[1] + q[1]) // 2, (p[2] + q[2]) // 2

    a, b, c = triangle
    return middle(a, b), middle(b, c), middle(c, a)


def _quarters(triangle: Triangle) -> list[Triangle]:
    a, b, c = triangle
    ab, bc, ca = _midpoints(triangle)
    return [(a, ab, ca), (ab, b, bc), (ca, bc, c), (ab, bc, ca)]


def _interpolation_error(triangle: Triangle, logits_by_point: dict[Point, Array]) -> float:
    """How far the margins between the leading classes are from linear, at the edges' midpoints."""
    logits = np.array([logits_by_point[point] for point in (*triangle, *_midpoints(triangle))])
    leading_classes = np.unique(np.argpartition(logits, -2, axis=1)[:, -2:])
    interpolated = (logits[:3] + logits[[1, 2, 0]]) / 2
    residuals = (logits[3:] - interpolated)[:, leading_classes]
    return float(np.ptp(residuals, axis=1).max())


def _divide(triangle: Triangle, depth: int, logits_by_point: dict[Point, Array]) -> list[_Cell]:
    """Return its quarters as cells of this depth. Its corners and midpoints must be scored."""
    error = _ERROR_KEPT * _interpolation_error(triangle, logits_by_point)
    is_divisible = 2**depth < _FINEST
    cells = []
    for corners in _quarters(triangle):
        logits = np.array([logits_by_point[point] for point in corners])
        share_in_doubt = 1 - sum(cell_shares(logits, error).values()) if is_divisible else 0
        risk = _MISASSIGNED * max(share_in_doubt, 0) / 4**depth
        cells.append(_Cell(corners, depth, cell_shares(logits), risk))
    return cells


def cell_shares(logits: Array, lead: float = 0) -> dict[int, float]:
    """The share of a triangle in which each class leads all others by `lead`.

    `logits` is (3, n_classes), at the corners. A tie goes to the earlier class.
    """
    n_classes = logits.shape[1]
    # Most classes trail some corner's winner at all three corners, and need no polygon.
    is_outscored = np.zeros(n_classes, dtype=bool)
    never_leads = np.zeros(n_classes, dtype=bool)
    for winner in set(logits.argmax(axis=1).tolist()):
        gaps = logits[:, [winner]] - logits
        is_outscored |= (gaps > lead).all(axis=0)
        never_leads |= (gaps > -lead).all(axis=0) & (np.arange(n_classes) != winner)
    contenders = {int(index): logits[:, index] for index in np.flatnonzero(~is_outscored)}

    shares = {}
    for index, class_logits in contenders.items():
        if never_leads[index]:
            continue
        polygon = [(0.0, 0.0), (1.0, 0.0), (0.0, 1.0)]
        for other_index, other_logits in contenders.items():
            if not polygon:
                break
            margins = (class_logits - other_logits - lead).tolist()
            wins_tie = index < other_index and not any(margins)
            if other_index != index and not wins_tie:
                polygon = _clip(polygon, margins)
        shares[index] = _share_of_cell(polygon)
    return shares


def _share_of_cell(polygon: Polygon) -> float:
    """The shoelace formula. Its half cancels, since the cell's own area is a half."""
    edges = zip(polygon, polygon[1:] + polygon[:1], strict=True)
    return abs(sum(p[0] * q[1] - q[0] * p[1] for p, q in edges))


def _clip(polygon: Polygon, corner_margins: list[float]) -> Polygon:
    """The part of a convex polygon where the margin, linear between the corners, is positive."""
    a, b, c = corner_margins
    margins = [a + (b - a) * u + (c - a) * v for u, v in polygon]
    clipped = []
    for i, (u, v) in enumerate(polygon):
        margin = margins[i]
        previous_margin = margins[i - 1]
        if (previous_margin > 0) != (margin > 0):
            u0, v0 = polygon[i - 1]
            crossing = previous_margin / (previous_margin - margin)
            clipped.append((u0 + crossing * (u - u0), v0 + crossing * (v - v0)))
        if margin > 0:
            clipped.append((u, v))
    return clipped
