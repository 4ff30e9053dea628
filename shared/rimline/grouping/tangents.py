"""Tangents: the short line segments that contours are made of."""

from collections.abc import Sequence

import numpy as np

from rimline.arrays import Floats
from rimline.curves import Curves
from rimline.grouping import _chains, _tangents
from rimline.grouping.pyramid import Shape

TOLERANCE = 0.45
"""Pixels between a tangent and its edge points. Other lengths here are pixels of the scale too."""
SHORTEST = 0.7
CLEARANCE = 1.2
"""A chain is dropped where it runs this close to an earlier one."""


def linked(points: Floats, normals: Floats, shape: Shape, fewest: int = 3) -> Curves:
    """Chains of neighbouring edge points with similar orientations."""
    order, offsets = _chains.link(points, normals, *shape, fewest)
    return Curves(points.take(order, axis=0), offsets)


def level_lines(plane: Floats, levels: Sequence[float]) -> list[Curves]:
    """The lines along which a map crosses each level."""
    import contourpy

    tracer = contourpy.contour_generator(z=plane, line_type="ChunkCombinedOffset")
    traced = [tracer.lines(level) for level in levels]
    return [
        Curves((points + 0.5).astype(np.float32), offsets.astype(np.int32))
        for (points,), (offsets,) in traced  # type: ignore[misc]
        if points is not None
    ]


def frame_sides(shape: Shape) -> Curves:
    """The four sides of the picture, so that an object which it cuts can close along it."""
    height, width = shape
    xs, ys = np.arange(width) + 0.5, np.arange(height) + 0.5
    sides = [np.column_stack([xs, np.full(width, y)]) for y in (0, height)]
    return Curves.of(sides + [np.column_stack([np.full(height, x), ys]) for x in (0, width)])


def fit_tangents(chains: Sequence[Curves], shape: Shape, longest: float) -> Floats:
    """Segments x0 y0 x1 y1 along the chains. Where two chains coincide, the earlier one is used."""
    points, offsets = Curves.join(chains)
    pieces = _chains.thin_out(points, offsets, *shape, CLEARANCE)
    return _tangents.fit(points, pieces, TOLERANCE, SHORTEST, longest)


def both_ways(tangents: Floats) -> Floats:
    """Tangent i becomes nodes 2i and 2i + 1, one for each direction of travel."""
    return tangents.take([0, 1, 2, 3, 2, 3, 0, 1], axis=1).reshape(-1, 4)
