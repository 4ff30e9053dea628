"""The narrow band of the photo along a contour, laid out straight."""

import cv2
import numpy as np

from rimline.arrays import Array, Bytes, Floats

SPACING = 2.0
"""Pixels between a strip's rows. Each row crosses the contour."""
ACROSS = np.arange(8, dtype=np.float32) - 3.5
ACROSS_MAPS = np.array([-2.5, 0, 2.5], np.float32)
"""Where a row of the photo is read, and of the coarser maps, in pixels outward from the contour."""
ROWS_AT_ONCE = 30_000
"""OpenCV remaps fewer than 32,767."""


def crossings(points: Floats, normals: Floats, across: Floats) -> tuple[Floats, Floats]:
    """The x and y of each row's samples."""
    x, y = (points[:, k, None] + normals[:, k, None] * across for k in (0, 1))
    return x, y


def sampled(picture: Bytes, x: Floats, y: Floats, shape: tuple[int, ...]) -> Array:
    """A picture's values at positions that count the pixels of another `shape` of it."""
    x, y = x * (picture.shape[1] / shape[1]) - 0.5, y * (picture.shape[0] / shape[0]) - 0.5
    blocks = (slice(first, first + ROWS_AT_ONCE) for first in range(0, len(x), ROWS_AT_ONCE))
    return np.concatenate(
        [
            cv2.remap(picture, x[b], y[b], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
            for b in blocks
        ]
    )


def strip(pixels: Bytes, maps: Bytes, points: Floats, normals: Floats) -> dict[str, Bytes]:
    """The snapping network's inputs, (n, samples across, channels), at points of `pixels`."""
    return {
        "pixels": sampled(pixels, *crossings(points, normals, ACROSS), pixels.shape),
        "maps": sampled(maps, *crossings(points, normals, ACROSS_MAPS), pixels.shape),
    }


def on_frame(points: Floats, shape: tuple[int, ...]) -> Array:
    x, y = points.T
    return np.asarray((np.minimum(x, shape[1] - x) < 1) | (np.minimum(y, shape[0] - y) < 1))
