"""A small network reads the strip along each contour and says how far to move each point.

The cue network's maps are coarser than the photo and do not know which side of an edge a contour
encloses. About half of a good contour's error lies within a pixel of the true outline.
"""

import math

import numpy as np

from rimline.arrays import Bytes, Floats
from rimline.curves import Curves, scale_points
from rimline.detectors.object_maps import SOURCE_SIZE
from rimline.grouping.pyramid import Shape
from rimline.inference import infer
from rimline.model import SNAPPER
from rimline.planes import bounded, resized
from rimline.snapping._rings import subdivide, tour, untangle
from rimline.snapping.strips import ACROSS, SPACING, on_frame, strip

REACH = 4
"""The rows on either side that the network reads for one point."""
LARGE_SIZE = 2 * SOURCE_SIZE
"""A photo with this long a side is worth a second pass, whatever the finest scale."""


def snapped(chains: list[Floats], shape: Shape, pixels: Bytes, maps: Bytes) -> list[Floats]:
    """Clockwise chains on a grid of `shape`, moved onto the edges in `pixels`.

    A strip is only a few pixels wide, and in a large photo the edge often lies outside it. So the
    photo is read at the size of the training pictures first, and then at most twice as finely.
    """
    side = max(pixels.shape[:2])
    doublings = max(math.ceil(math.log2(side / SOURCE_SIZE)), 0)
    for smaller in np.geomspace(SOURCE_SIZE, side, doublings, endpoint=False):
        chains = _moved(chains, shape, resized(pixels, bounded(pixels.shape, smaller)), maps)
    return _moved(chains, shape, pixels, maps)


def _moved(chains: list[Floats], shape: Shape, pixels: Bytes, maps: Bytes) -> list[Floats]:
    """One pass. A chain that cannot move and stay simple stays put."""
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
