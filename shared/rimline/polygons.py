"""Turning a chain of tangents into the polygon that users get."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np
import shapely

from rimline.arrays import Array, Doubles, Floats
from rimline.curves import Curves

TOLERANCE = 0.25
"""Working pixels. Removes the vertices where one tangent merely continues another."""


def finished(
    chains: Sequence[Floats], zoom: tuple[float, float], size: tuple[int, int]
) -> list[Doubles | None]:
    """Each closed chain in full-size pixels: simplified, inside the frame, rounded and clockwise.

    Any of those steps can make a chain touch itself. Such a chain keeps all its vertices, or
    failing that its largest simple part. None stands for one with no area left.
    """

    def placed(points: Array) -> Doubles:
        full = np.column_stack([(points[:, k] * zoom[k]).clip(0, size[k]) for k in (0, 1)])
        return full.astype(np.float64).round(2)

    simplified = Curves.of([cv2.approxPolyDP(c, TOLERANCE, closed=True)[:, 0] for c in chains])
    rings = _clockwise(placed(simplified.points), simplified.offsets)
    return [
        _largest_part(placed(chain)) if ring is None else ring
        for chain, ring in zip(chains, rings, strict=True)
    ]


def _clockwise(points: Doubles, offsets: Array) -> list[Doubles | None]:
    """Each ring of points, turned clockwise, or None where it is not simple."""
    counts = np.diff(offsets)
    usable = (counts >= 3) & (points[offsets[:-1]] != points[offsets[1:] - 1]).any(axis=1)
    kept, rings = usable.repeat(counts), np.full(len(counts), None)
    shapely.linearrings(
        points[kept], indices=np.arange(len(counts)).repeat(counts)[kept], out=rings
    )
    # Shapely's y axis points up, so its anticlockwise is clockwise on the screen.
    verdicts = zip(pairwise(offsets), shapely.is_valid(rings), shapely.is_ccw(rings), strict=True)
    return [
        points[start:end][:: 1 if clockwise else -1].copy() if simple else None
        for (start, end), simple, clockwise in verdicts
    ]


def _largest_part(points: Doubles) -> Doubles | None:
    repaired = shapely.make_valid(shapely.Polygon(points), method="structure", keep_collapsed=False)
    parts = shapely.get_parts(shapely.set_precision(repaired, 0.01))
    if not len(parts) or shapely.is_empty(parts).all():
        return None
    outline = shapely.get_exterior_ring(parts[shapely.area(parts).argmax()])
    corners = shapely.get_coordinates(outline)[:-1].round(2)
    return _clockwise(corners, np.array([0, len(corners)]))[0]
