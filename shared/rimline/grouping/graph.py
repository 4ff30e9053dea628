"""One scale's tangents with their cues: all that a grouping run needs to know of the photo."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from rimline.arrays import Array, Bytes, Floats, Indices, pack, unpack
from rimline.curves import scale_points
from rimline.grouping.pyramid import Shape
from rimline.grouping.tangents import both_ways
from rimline.ranking.scene import Scene


@dataclass(frozen=True, eq=False)
class Graph:
    shape: Shape
    size: tuple[int, int]
    """The full-size photo's width and height."""
    coarsest: bool
    final: bool
    """Whether this is the finest scale."""
    tangents: Floats
    """(n, 4): x0 y0 x1 y1 in this scale's pixels."""
    energy: Floats
    """(n,): the boundary energy along each tangent."""
    nodes: Indices
    """(m,): the directed tangents that could bound an object, numbered as by `both_ways`."""
    log_odds: Floats
    """(readings, m): log(L · P) of each node's unary cues, as `Appearance.log_odds` gives it."""
    tones: Floats
    """(m, 2): each node's brightness and signed contrast."""
    scene: Scene
    pixels: Bytes | None = None
    """The photo, if this scale's contours are to be snapped to its edges."""

    @property
    def zoom(self) -> tuple[float, float]:
        """Full-size pixels to one of this scale's, across and down."""
        return self.size[0] / self.shape[1], self.size[1] / self.shape[0]

    def placed(self, points: Array) -> Floats:
        """Full-size points in this scale's pixels."""
        return scale_points(points, 1 / self.zoom[0], 1 / self.zoom[1])

    @cached_property
    def ends(self) -> Floats:
        """(m, 4): each node from its tail to its head."""
        return both_ways(self.tangents).take(self.nodes, axis=0)

    @cached_property
    def best_log_odds(self) -> Floats:
        """(m,): what a guided run uses, since its prior may come from any reading."""
        best: Floats = self.log_odds.max(axis=0)
        return best

    def to_bytes(self) -> bytes:
        header = np.array([*self.shape, *self.size, self.coarsest, self.final])
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        scene = {name: getattr(self.scene, name) for name in _SCENE}
        photo = {} if self.pixels is None else {"pixels": self.pixels}
        return pack({"header": header, **scene, **photo, **arrays})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = unpack(data)
        rows, columns, width, height, *place = arrays["header"].tolist()
        fields = {name: arrays[name] for name in _ARRAYS}
        scene = Scene(**{name: arrays[name] for name in _SCENE})
        coarsest, final = map(bool, place)
        shape, size, pixels = (rows, columns), (width, height), arrays.get("pixels")
        return cls(shape, size, coarsest, final, scene=scene, pixels=pixels, **fields)


_ARRAYS = ("tangents", "energy", "nodes", "log_odds", "tones")
_SCENE = ("maps", "colours", "odds")
