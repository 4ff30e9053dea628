"""A small network reads the strip along each contour and says how far to move each point.

The cue network's maps are coarser than the photo and do not know which side of an edge a contour
encloses. About half of a good contour's error lies within a pixel of the true outline.
"""

from collections.abc import Sequence

import numpy as np

from rimline.arrays import Bytes, Floats
from rimline.curves import Curves, scale_points
from rimline.grouping.pyramid import Shape
from rimline.inference import infer
from rimline.model import SNAPPER
from rimline.snapping._rings import subdivide, tour, untangle
from rimline.snapping.strips import ACROSS, SPACING, on_frame, strip

REACH = 4
"""The rows on either side that the network reads for one point."""


def snapped(chains: Sequence[Floats], shape: Shape, pixels: Bytes, maps: Bytes) -> list[Floats]:
    """Clockwise chains on a grid of `shape`. One that cannot move and stay simple stays put."""
    height, width = pixels.shape[:2]
    x, y = width / shape[1], height / shape[0]
    points, offsets, normals = subdivide(*Curves.of(chains).scaled(x, y), SPACING)
    walk, places = tour(points, offsets, normals, height, width, REACH)
    seen = strip(pixels, maps, points.take(walk, axis=0), normals.take(walk, axis=0))
    shifts = infer(SNAPPER, seen).clip(ACROSS[0], ACROSS[-1])[places] * ~on_frame(
        points, (height, width)
    )
    moved = points + normals * shifts[:, None]
    for axis, side in enumerate((width, height)):
        np.clip(moved[:, axis], 0, side, out=moved[:, axis])
    simple = untangle(points, moved, offsets)
    curves = Curves(scale_points(moved, 1 / x, 1 / y), offsets).each()
    return [new if ok else old for new, old, ok in zip(curves, chains, simple, strict=True)]
