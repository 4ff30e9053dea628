"""Photos with people's boundaries, as the boundary detectors are fitted on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import minimize

from rimline.arrays import Array, Bytes, Doubles, Floats
from rimline.detectors.pb import FINE_SIDE
from rimline.evaluation.scores import rim
from rimline.evaluation.truth import Truth
from rimline.photos import Photo
from rimline.planes import bounded, resized, sigmoid

SHORTEST_CONTOUR = 24


@dataclass(frozen=True, eq=False)
class Example:
    pixels: Bytes
    drawings: Sequence[Floats]
    """Each person's boundary points (n, 2), x first, as shares of the width and height."""

    @classmethod
    def of(cls, photo: Photo, truth: Truth) -> Self:
        """Where there are only masks, their outlines are one person's boundaries."""
        drawings = [np.argwhere(mask)[:, ::-1] + 0.5 for mask in truth.boundary_masks()]
        drawings = drawings or [np.concatenate([rim(region) for region in truth.objects])]
        pixels = resized(photo.pixels, bounded(photo.pixels.shape, FINE_SIDE))
        return cls(pixels, [(d / (truth.width, truth.height)).astype(np.float32) for d in drawings])

    def marks(self, shape: tuple[int, ...]) -> Iterator[Bytes]:
        """Each drawing as a map of zeros and ones of shape (height, width)."""
        for drawing in self.drawings:
            marked = np.zeros(shape[:2], np.uint8)
            columns, rows = (drawing * marked.shape[::-1]).astype(int).T
            marked[rows, columns] = 1
            yield marked

    def votes(self, shape: tuple[int, ...], reach: int = 0) -> Floats:
        """The share of the people who drew within `reach` rows and columns of each pixel."""
        square = np.ones((2 * reach + 1, 2 * reach + 1), np.uint8)
        near = [cv2.dilate(marked, square) for marked in self.marks(shape)]
        return np.asarray(np.mean(near, axis=0, dtype=np.float32))

    def contours(self) -> Iterator[Doubles]:
        """Outlines (n, 2) of the drawings' regions, cut at the frame, in steps of a pixel."""
        height, width = self.pixels.shape[:2]
        for marked in self.marks((height, width)):
            framed = np.pad(marked, 1, constant_values=1)
            rings, tree = cv2.findContours(framed, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
            for ring in (
                r[:, 0] - 1 for r, node in zip(rings, tree[0], strict=True) if node[3] >= 0
            ):
                outside = np.flatnonzero(((ring < 0) | (ring >= (width, height))).any(axis=1))
                for piece in np.split(ring, outside):
                    if len(piece) > SHORTEST_CONTOUR:
                        yield _evenly_spaced(piece[1:])


def _evenly_spaced(chain: Array) -> Doubles:
    smooth = gaussian_filter1d(chain.astype(float), 1, axis=0, mode="nearest")
    travelled = np.append(0, np.hypot(*np.diff(smooth, axis=0).T).cumsum())
    stops = np.arange(travelled[-1])
    return np.column_stack([np.interp(stops, travelled, axis) for axis in smooth.T])


def spaced_sample(size: int, count: int) -> Array:
    """About `count` indices below `size`, the same on every run."""
    return np.random.default_rng(0).integers(size, size=min(size, count))


def surprise(probability: Array, votes: Array) -> float:
    """The mean negative log likelihood of the votes, in nats."""
    p = 0.001 + 0.998 * probability.astype(float)
    return float(-np.mean(votes * np.log(p) + (1 - votes) * np.log1p(-p)))


def logistic_regression(features: Array, votes: Array) -> Floats:
    """A bias, then a weight of at least zero for each row of `features` (k, n)."""
    design = np.vstack([np.ones(len(votes)), features])

    def loss(weights: Doubles) -> tuple[float, Doubles]:
        log_odds = weights @ design
        total = np.mean(np.logaddexp(0, log_odds) - votes * log_odds)
        return float(total), design @ (sigmoid(log_odds) - votes) / len(votes)

    bounds = [(-20, 20)] + [(0, 50)] * len(features)
    return minimize(loss, np.zeros(len(design)), jac=True, bounds=bounds, tol=1e-9).x.astype(
        np.float32
    )
