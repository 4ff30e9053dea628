"""Many polylines in two arrays, so that a kernel handles them all in one call."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from rimline.arrays import Array, Floats, Indices


class Curves(NamedTuple):
    """Curve i is `points[offsets[i] : offsets[i + 1]]`, x first."""

    points: Floats
    offsets: Indices

    @classmethod
    def of(cls, curves: Sequence[Array]) -> Self:
        points = np.concatenate([np.empty((0, 2)), *curves], dtype=np.float32)
        return cls(points, np.cumsum([0, *map(len, curves)], dtype=np.int32))

    @classmethod
    def join(cls, groups: Sequence["Curves"]) -> Self:
        offsets, start = [np.zeros(1, np.int32)], 0
        for group in groups:
            offsets.append(group.offsets[1:] + start)
            start += len(group.points)
        points = [np.empty((0, 2), np.float32), *(group.points for group in groups)]
        return cls(np.concatenate(points), np.concatenate(offsets))

    def each(self) -> Iterator[Floats]:
        return (self.points[start:end] for start, end in pairwise(self.offsets.tolist()))

    def at(self, index: int) -> Floats:
        return self.points[self.offsets[index] : self.offsets[index + 1]]

    def scaled(self, x: float, y: float) -> "Curves":
        return Curves(scale_points(self.points, x, y), self.offsets)


def scale_points(points: Array, x: float, y: float) -> Floats:
    """A stretched copy. One column at a time is ten times faster than broadcasting over pairs."""
    scaled = points.astype(np.float32)
    scaled[:, 0] *= x
    scaled[:, 1] *= y
    return scaled
