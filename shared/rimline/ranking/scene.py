"""The small picture of a photo that contours of every scale are ranked against."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from rimline._curves import GRID
from rimline.arrays import Array, Bytes, Floats
from rimline.detectors.network import BOUNDARY, FIGURE, OUTLINE

SUMMED = ("area", "x", "y", "figure", "doubt", "outline", "boundary")
"""The planes that `running_sums` starts with. One for each colour class follows."""
COLOURS = 27
PART_LEVELS = (0.15, 0.5, 0.85)
PARTS = 16
PRECISION = np.finfo(np.float32).eps


@dataclass(frozen=True, eq=False)
class Scene:
    maps: Bytes
    """(h, w, 4): the evidence's overview, times 255."""
    colours: Bytes
    """(GRID, GRID, 3): the photo in YCrCb."""
    odds: Bytes
    """(GRID, GRID): the figure map as odds, with the highest at 255.

    `maps` rounds all odds past 500 to certainty, and the network's reach into the millions."""

    @classmethod
    def of(cls, overview: Floats, pixels: Bytes) -> Self:
        # Two steps, because averaging by a whole factor is far faster than by any other.
        small = cv2.resize(pixels, (2 * GRID, 2 * GRID), interpolation=cv2.INTER_LINEAR)
        small = cv2.resize(small, (GRID, GRID), interpolation=cv2.INTER_AREA)
        colours = np.asarray(cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb), np.uint8)
        figure = cv2.resize(overview[..., FIGURE], (GRID, GRID), interpolation=cv2.INTER_LINEAR)
        odds = figure.clip(PRECISION) / (1 - figure).clip(PRECISION)
        maps = np.asarray(cv2.convertScaleAbs(overview, alpha=255), np.uint8)
        return cls(maps, colours, np.rint(odds * (255 / odds.max())).astype(np.uint8))

    @cached_property
    def planes(self) -> Floats:
        return self.maps * np.float32(1 / 255)

    @cached_property
    def running_sums(self) -> Floats:
        """(GRID, GRID + 1, k): the SUMMED planes and the colour classes, added up along rows."""
        cells, centres = self._cells, (np.arange(GRID, dtype=np.float32) + 0.5) / GRID - 0.5
        figure = cells[..., FIGURE]
        summed: tuple[ArrayLike, ...] = (
            1,
            abs(centres),
            centres[:, None],
            figure,
            4 * figure * (1 - figure),
        )
        # Built column by column, so that each addition runs over one stretch of memory.
        sums = np.zeros((GRID + 1, GRID, len(SUMMED) + COLOURS), np.float32)
        by_row: Array = sums.transpose(1, 0, 2)
        for index, plane in enumerate((*summed, cells[..., OUTLINE], cells[..., BOUNDARY])):
            by_row[:, 1:, index] = plane
        np.put_along_axis(by_row[:, 1:], len(SUMMED) + self._colour_classes()[..., None], 1, 2)
        for column in range(GRID):
            sums[column + 1] += sums[column]
        return by_row.copy()

    @cached_property
    def running_odds(self) -> Floats:
        """(GRID, GRID + 1, 1): each cell's share of the odds, added up along rows."""
        sums = np.zeros((GRID, GRID + 1, 1), np.float32)
        sums[:, 1:, 0] = self.odds.cumsum(axis=1) / self.odds.sum()
        return sums

    @cached_property
    def parts(self) -> NDArray[np.uint64]:
        """Bit rasters of the PARTS largest blobs above each of the figure map's PART_LEVELS."""
        masks = np.zeros((len(PART_LEVELS), PARTS, GRID, GRID), bool)
        for level, planes in zip(PART_LEVELS, masks, strict=True):
            _, labels = cv2.connectedComponents((self._cells[..., FIGURE] > level).view(np.uint8))
            largest = np.argsort(-np.bincount(labels.ravel())[1:], kind="stable")[:PARTS] + 1
            planes[: len(largest)] = labels == largest[:, None, None]
        return np.packbits(masks, bitorder="little").view(np.uint64).reshape(-1, GRID)

    @cached_property
    def _cells(self) -> Array:
        return cv2.resize(self.planes, (GRID, GRID), interpolation=cv2.INTER_AREA)

    def _colour_classes(self) -> Array:
        """Each channel is low, usual or high for this photo."""
        classes = np.zeros((GRID, GRID), np.uint8)
        for channel in cv2.split(self.colours):
            mean, deviation = (value.item() for value in cv2.meanStdDev(channel))
            margin = max(deviation / 2, 2)
            classes = 3 * classes + (channel > int(mean - margin)) + (channel > int(mean + margin))
        return classes
