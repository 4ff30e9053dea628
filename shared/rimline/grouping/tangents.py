"""Tangents: the short line segments that contours are made of."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, cast

import contourpy
import cv2
import numpy as np

from rimline.arrays import Floats
from rimline.curves import Curves
from rimline.detectors.ridges import find_ridges
from rimline.grouping import _chains, _tangents
from rimline.grouping.pyramid import Shape

if TYPE_CHECKING:
    from contourpy._contourpy import LineReturn_ChunkCombinedOffset

TOLERANCE = 0.45
"""Pixels between a tangent and its edge points. Other lengths here are pixels of the scale too."""
SHORTEST, LONGEST = 0.7, 16
FEWEST_POINTS = 3
CLEARANCE = 1.2
"""A chain is dropped where it runs this close to an earlier one."""


def linked(points: Floats, normals: Floats, shape: Shape) -> Curves:
    """Chains of neighbouring edge points with similar orientations."""
    order, offsets = _chains.link(points, normals, *shape, FEWEST_POINTS)
    return Curves(points.take(order, axis=0), offsets)


def ridge_chains(strength: Floats, floor: float) -> Curves:
    ridges = find_ridges(strength, floor)
    order = np.argsort(-ridges.strength, kind="stable")
    points, normals = (rows.take(order, axis=0) for rows in (ridges.points, ridges.normals))
    return linked(points, normals, (strength.shape[0], strength.shape[1]))


def level_lines(plane: Floats, levels: Sequence[float]) -> Iterator[Curves]:
    """The lines along which a map crosses each level."""
    left, top, width, height = cv2.boundingRect((plane > min(levels)).view(np.uint8))
    corner = np.array([max(left - 1, 0), max(top - 1, 0)])
    window = plane[corner[1] : top + height + 2, corner[0] : left + width + 2]
    tracer = contourpy.contour_generator(z=window, line_type="ChunkCombinedOffset")
    for level in levels:
        (points,), (offsets,) = cast("LineReturn_ChunkCombinedOffset", tracer.lines(level))
        if points is None or offsets is None:
            yield Curves.of([])
        else:
            yield Curves((points + (corner + 0.5)).astype(np.float32), offsets.astype(np.int32))


def frame_sides(shape: Shape) -> Curves:
    """The four sides of the picture, so that an object which it cuts can close along it."""
    height, width = shape
    xs, ys = np.arange(width) + 0.5, np.arange(height) + 0.5
    sides = [np.column_stack([xs, np.full(width, y)]) for y in (0, height)]
    return Curves.of(sides + [np.column_stack([np.full(height, x), ys]) for x in (0, width)])


def fit_tangents(chains: Sequence[Curves], shape: Shape) -> Floats:
    """Segments x0 y0 x1 y1 along the chains. Where two chains coincide, the earlier one is used."""
    points, offsets = Curves.join(chains)
    pieces = _chains.thin_out(points, offsets, *shape, CLEARANCE)
    return _tangents.fit(points, pieces, TOLERANCE, SHORTEST, LONGEST)


def both_ways(tangents: Floats) -> Floats:
    """Tangent i becomes nodes 2i and 2i + 1, one for each direction of travel."""
    return tangents.take([0, 1, 2, 3, 2, 3, 0, 1], axis=1).reshape(-1, 4)
