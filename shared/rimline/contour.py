"""What an extraction returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rimline.arrays import Doubles, pack, unpack


@dataclass(frozen=True, eq=False)
class Contour:
    """A closed, simple polygon.

    `points` has shape (n, 2), x first, in continuous pixels of the upright, full-size image, with
    (0, 0) at the top-left corner of the top-left pixel. It runs clockwise on the screen, and its
    first point is not repeated. Coordinates are whole hundredths of a pixel.
    """

    points: Doubles
    score: float
    """From 0 to 1, with four decimals. Higher is better."""
    distinct: bool = False
    """Whether this is one of the image's separate objects, not a rival outline of one."""
    error: float | None = None
    """Estrada and Elder's Eq. 3, where there is ground truth."""


@dataclass(frozen=True, eq=False)
class Result:
    """One image's contours, best first, or the cause of its failure."""

    image: str
    width: int = 0
    height: int = 0
    contours: Sequence[Contour] = ()
    failure: str | None = None

    @property
    def objects(self) -> list[Contour]:
        """One contour for each separate object."""
        return [contour for contour in self.contours if contour.distinct]


def contours_to_bytes(contours: Sequence[Contour]) -> bytes:
    """An exact copy to hand from one task to the next. It leaves out `error`."""
    rows = [(len(contour.points), contour.score, contour.distinct) for contour in contours]
    points = np.concatenate([np.empty((0, 2)), *(contour.points for contour in contours)])
    return pack({"rows": np.array(rows, np.float64), "points": points})


def contours_from_bytes(data: bytes) -> list[Contour]:
    arrays, contours, start = unpack(data), [], 0
    for count, score, distinct in arrays["rows"].tolist():
        points = arrays["points"][start : start + int(count)]
        contours.append(Contour(points, score, bool(distinct)))
        start += len(points)
    return contours
