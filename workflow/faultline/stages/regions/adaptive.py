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
    shares: dict[int, float]
    risk: float  # the share of the whole triangle that is expected to be misassigned here


def adaptive_shares(logits_at: Callable[[Array], Array], tolerance: float) -> tuple[Array, int]:
    """Each class's share of the triangle, and the number of points scored.

    `logits_at` maps weights (points, 3) to logits (points, classes).
    """
    known: dict[Point, Array] = {}

    def divide(triangles: Sequence[tuple[Triangle, int]]) -> list[_Cell]:
        needed = {p: None for t, _ in triangles for p in (*t, *_midpoints(t)) if p not in known}
        if needed:
            known.update(zip(needed, logits_at(np.array(list(needed)) / _FINEST), strict=True))
        return [cell for triangle, depth in triangles for cell in _children(triangle, depth, known)]

    triangles = [_WHOLE]
    for _ in range(_FIRST_DEPTH - 1):
        triangles = [quarter for triangle in triangles for quarter in _quarters(triangle)]
    cells = divide([(triangle, _FIRST_DEPTH - 1) for triangle in triangles])
    while (risk := sum(cell.risk for cell in cells)) > tolerance:
        cells.sort(key=lambda cell: -cell.risk)
        # Divide just enough of the riskiest cells, then look again.
        wanted = min(risk / 2, 1.5 * (risk - tolerance))
        count = 1 + int(np.searchsorted(np.cumsum([cell.risk for cell in cells]), wanted))
        cells = cells[count:] + divide([(cell.corners, cell.depth) for cell in cells[:count]])

    shares = np.zeros(len(known[_WHOLE[0]]))
    for cell in cells:
        for index, share in cell.shares.items():
            shares[index] += share / 4**cell.depth
    return shares / shares.sum(), len(known)


def _midpoints(triangle: Triangle) -> Triangle:
    def middle(p: Point, q: Point) -> Point:
        return (p[0] + q[0]) // 2, (p[1] + q[1]) // 2, (p[2] + q[2]) // 2

    a, b, c = triangle
    return middle(a, b), middle(b, c), middle(c, a)


def _quarters(triangle: Triangle) -> list[Triangle]:
    (a, b, c), (ab, bc, ca) = triangle, _midpoints(triangle)
    return [(a, ab, ca), (ab, b, bc), (ca, bc, c), (ab, bc, ca)]


def _children(triangle: Triangle, depth: int, known: dict[Point, Array]) -> list[_Cell]:
    logits = np.array([known[point] for point in (*triangle, *_midpoints(triangle))])
    leaders = np.unique(np.argpartition(logits, -2, axis=1)[:, -2:])
    bend = (logits[3:] - (logits[:3] + logits[[1, 2, 0]]) / 2)[:, leaders]
    error = _ERROR_KEPT * float(np.ptp(bend, axis=1).max())
    children = []
    for corners in _quarters(triangle):
        own = np.array([known[point] for point in corners])
        doubt = 1 - sum(cell_shares(own, error).values()) if 2 ** (depth + 1) < _FINEST else 0
        risk = _MISASSIGNED * max(doubt, 0) / 4 ** (depth + 1)
        children.append(_Cell(corners, depth + 1, cell_shares(own), risk))
    return children


def cell_shares(logits: Array, lead: float = 0) -> dict[int, float]:
    """The share of a triangle in which each class leads by `lead`, given (3, classes) at its
    corners. A tie goes to the earlier class."""
    out = np.zeros(logits.shape[1], dtype=bool)
    behind = out.copy()
    for winner in set(logits.argmax(axis=1).tolist()):
        gaps = logits[:, [winner]] - logits
        out |= (gaps > lead).all(axis=0)
        behind |= (gaps > -lead).all(axis=0) & (np.arange(len(out)) != winner)
    contenders = {int(index): logits[:, index] for index in np.flatnonzero(~out)}
    shares = {}
    for index, own in contenders.items():
        if behind[index]:
            continue
        polygon = [(0.0, 0.0), (1.0, 0.0), (0.0, 1.0)]
        for rival, other in contenders.items():
            if not polygon:
                break
            margins = (own - other - lead).tolist()
            if rival != index and (rival < index or any(margins)):
                polygon = _clipped(polygon, margins)
        edges = zip(polygon, polygon[1:] + polygon[:1], strict=True)
        shares[index] = abs(sum(p[0] * q[1] - q[0] * p[1] for p, q in edges))
    return shares


def _clipped(polygon: list[tuple[float, float]], margins: list[float]) -> list[tuple[float, float]]:
    """The part of a convex polygon where the margin, linear between the corners, is positive."""
    a, b, c = margins
    values = [a + (b - a) * u + (c - a) * v for u, v in polygon]
    kept = []
    for i, (u, v) in enumerate(polygon):
        (u0, v0), before, here = polygon[i - 1], values[i - 1], values[i]
        if (before > 0) != (here > 0):
            t = before / (before - here)
            kept.append((u0 + t * (u - u0), v0 + t * (v - v0)))
        if here > 0:
            kept.append((u, v))
    return kept
