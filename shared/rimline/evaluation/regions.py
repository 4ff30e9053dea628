"""Sets of pixels as runs, so that comparing two costs their outlines and not their areas."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rimline.arrays import Array, Doubles


@dataclass(frozen=True, eq=False)
class Region:
    """Some of an image's pixels, numbered row by row.

    `edges` is sorted, and holds the first pixel of each run and the one after its last.
    """

    edges: NDArray[np.int64]
    width: int
    height: int

    @classmethod
    def of(cls, mask: Array) -> Self:
        """The non-zero pixels of a mask of shape (height, width)."""
        changes = np.diff(mask.ravel() != 0, prepend=False, append=False)
        return cls(np.flatnonzero(changes), mask.shape[1], mask.shape[0])

    @classmethod
    def placed(cls, patch: Array, left: int, top: int, width: int, height: int) -> Self:
        """The non-zero pixels of a patch that lies at (left, top) in a larger image."""
        rows, columns = np.nonzero(np.diff(patch != 0, axis=1, prepend=False, append=False))
        return cls((rows + top) * width + columns + left, width, height)

    @classmethod
    def inside(cls, points: Doubles, width: int, height: int) -> Self:
        """The pixels whose centres lie inside a polygon, by the even-odd rule."""
        following = np.concatenate([points[1:], points[:1]])
        # Each side crosses the centre lines of rows `first` to `first + spans`, exclusive.
        levels = np.ceil(np.stack([points[:, 1], following[:, 1]]) - 0.5).clip(0, height)
        first, spans = levels.min(axis=0), np.abs(levels[0] - levels[1]).astype(np.intp)
        side = np.repeat(np.arange(len(points)), spans)
        rows = np.arange(len(side)) + (first - np.cumsum(spans) + spans)[side]
        (x, y), (dx, dy) = points[side].T, (following - points)[side].T
        columns = np.ceil(x + (rows + 0.5 - y) * dx / dy - 0.5).clip(0, width)
        return cls(np.sort(rows * width + columns).astype(np.int64), width, height)

    @cached_property
    def area(self) -> int:
        return int(self.edges[1::2].sum() - self.edges[::2].sum())

    def overlap(self, other: "Region") -> int:
        """How many pixels are in both."""
        if not self.area:
            return 0
        before = np.interp(other.edges, *self._counts)
        return round(float(before[1::2].sum() - before[::2].sum()))

    def mask(self) -> NDArray[np.bool_]:
        lengths = np.diff(self.edges, prepend=0, append=self.width * self.height)
        return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(self.height, self.width)

    @cached_property
    def _counts(self) -> tuple[Doubles, Doubles]:
        """Each edge, and how many of the region's pixels come before it."""
        steps = np.diff(self.edges, prepend=0).astype(np.float64)
        steps[::2] = 0
        return self.edges.astype(np.float64), np.cumsum(steps)
