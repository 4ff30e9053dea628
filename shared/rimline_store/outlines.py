"""Contours as they are stored: one row of figures each, and one run of vertices for the image.

A vertex is x then y in hundredths of a pixel, as big-endian 32-bit integers, which SQL can read.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rimline.arrays import Doubles
from rimline.contour import Contour, Result

COORDINATE = np.dtype(">i4")
VERTEX_BYTES = 2 * COORDINATE.itemsize
UNITS_A_PIXEL = 100


def decode_points(data: bytes) -> Doubles:
    return np.frombuffer(data, COORDINATE).reshape(-1, 2) / UNITS_A_PIXEL


def unpack_result(image: Any, points: bytes, failure: str | None = None) -> Result:
    """`image` has `name`, `width` and `height`, and lists with an item for each contour."""
    if failure:
        return Result(image.name, failure=failure)
    vertices, start, contours = decode_points(points), 0, []
    figures = zip(image.vertices, image.scores, image.distinct, image.errors, strict=True)
    for count, score, distinct, error in figures:
        contours.append(Contour(vertices[start : start + count], score, distinct, error))
        start += count
    return Result(image.name, image.width, image.height, contours)


def encode_contours(contours: Sequence[Contour]) -> tuple[bytes, list[dict[str, Any]]]:
    """The image's `points` and its rows of the table `contours`."""
    if not contours:
        return b"", []
    points = np.concatenate([contour.points for contour in contours])
    counts = np.array([len(contour.points) for contour in contours])
    starts = np.cumsum(counts) - counts
    following = np.roll(points, -1, axis=0)
    following[starts + counts - 1] = points[starts]
    shoelace = points[:, 0] * following[:, 1] - following[:, 0] * points[:, 1]
    (x0, y0), (x1, y1) = (
        np.minimum.reduceat(points, starts).T,
        np.maximum.reduceat(points, starts).T,
    )
    columns = {
        "rank": range(1, len(contours) + 1),
        "is_distinct": [bool(contour.distinct) for contour in contours],
        "score": [float(contour.score) for contour in contours],
        "first_vertex": starts.tolist(),
        "vertices": counts.tolist(),
        "area": np.abs(np.add.reduceat(shoelace, starts) / 2).round(2).tolist(),
        "x0": x0.tolist(),
        "y0": y0.tolist(),
        "x1": x1.tolist(),
        "y1": y1.tolist(),
    }
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return np.rint(points * UNITS_A_PIXEL).astype(COORDINATE).tobytes(), rows
