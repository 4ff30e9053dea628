"""Non-maximum suppression: the crest lines of a map, to a fraction of a pixel."""

from dataclasses import dataclass

import cv2
import numpy as np

from rimline.arrays import Array, Floats


@dataclass(frozen=True, eq=False)
class Ridges:
    """The pixels on a map's crests, in reading order. They form thin, 8-connected lines."""

    rows: Array
    columns: Array
    offsets: Floats
    """(n, 2), x first: from each pixel's centre to the crest, at most half a pixel."""
    normals: Floats
    """(n, 2), x first: unit vectors across the crest, of either sign."""
    strength: Floats

    @property
    def points(self) -> Floats:
        """(n, 2) continuous coordinates, in which the top-left pixel's centre is (0.5, 0.5)."""
        return np.column_stack([self.columns, self.rows]).astype(np.float32) + 0.5 + self.offsets


def find_ridges(strength: Floats, floor: float = 0.0, sigma: float = 1.0) -> Ridges:
    """The pixels above `floor` that are higher than both neighbours across their crest.

    A crest's normal is the direction in which the map, blurred by `sigma` pixels, curves down
    most. Comparing along the image axis nearest to it leaves one pixel in each row or column.
    """
    padded = np.pad(strength, 1, mode="edge")
    wide = padded.shape[1]
    across_x = (strength > padded[1:-1, :-2]) & (strength >= padded[1:-1, 2:])
    across_y = (strength > padded[:-2, 1:-1]) & (strength >= padded[2:, 1:-1])
    rows, columns = np.divmod(np.flatnonzero((across_x | across_y) & (strength > floor)), wide - 2)
    at = (rows + 1) * wide + columns + 1

    blurred = cv2.GaussianBlur(padded, (0, 0), sigma).ravel()
    xx, yy = (blurred[at - step] + blurred[at + step] - 2 * blurred[at] for step in (1, wide))
    right, left = (blurred[at + wide + side] - blurred[at - wide + side] for side in (1, -1))
    xy = (right - left) / 4
    keep = np.where(xx <= yy, across_x[rows, columns], across_y[rows, columns])
    rows, columns, at, xx, yy, xy = (values[keep] for values in (rows, columns, at, xx, yy, xy))

    angle = np.arctan2(-2 * xy, yy - xx) / 2
    normals = np.column_stack([np.cos(angle), np.sin(angle)])
    step = np.where(xx <= yy, 1, wide)
    before, peak, after = (padded.ravel()[at + side * step] for side in (-1, 0, 1))
    shift = (after - before) / (2 * ((peak - before) + (peak - after)))
    offsets = normals * (shift * np.where(xx <= yy, *normals.T))[:, None]
    return Ridges(rows, columns, offsets, normals, peak)
