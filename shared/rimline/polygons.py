"""Turning a chain of tangents into the polygon that users get."""

from collections.abc import Sequence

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
    rings = np.split(placed(simplified.points), simplified.offsets[1:-1])
    return [
        _largest_part(placed(chain)) if simple is None else simple
        for chain, simple in zip(chains, map(_clockwise, rings), strict=False)
    ]


def _clockwise(points: Doubles) -> Doubles | None:
    if len(points) < 3 or (points[0] == points[-1]).all():
        return None
    ring = shapely.linearrings(points)
    if not shapely.is_valid(ring):
        return None
    # Shapely's y axis points up, so its anticlockwise is clockwise on the screen.
    return points if shapely.is_ccw(ring) else points[::-1].copy()


def _largest_part(points: Doubles) -> Doubles | None:
    repaired = shapely.make_valid(shapely.Polygon(points), method="structure", keep_collapsed=False)
    parts = shapely.get_parts(shapely.set_precision(repaired, 0.01))
    if not len(parts) or shapely.is_empty(parts).all():
        return None
    outline = shapely.get_exterior_ring(parts[shapely.area(parts).argmax()])
    return _clockwise(shapely.get_coordinates(outline)[:-1].round(2))
