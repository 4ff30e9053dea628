"""Thin maps of all the boundaries in a photo, with their orientations."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from rimline.arrays import Array, Bytes, Floats
from rimline.detectors.ridges import Ridges, find_ridges
from rimline.model import Model, load_model
from rimline.options import Cues, Options
from rimline.photos import ImageLike, read_photo

# Larger photos are reduced to this long side. The detectors' weights suit photos of about 481.
WORKING_SIDE = 640
# Crests below this probability are left out.
FLOOR = 0.02
# Pixels of blur under which a crest's direction is read.
CREST_SIGMA = 1.5


@dataclass(frozen=True, eq=False)
class BoundaryMap:
    """The boundary pixels of the upright, full-size image. They form lines one pixel wide."""

    width: int
    height: int
    rows: Array
    columns: Array
    probabilities: Floats
    angles: Floats

    @cached_property
    def strength(self) -> Floats:
        """(height, width): the probability of a boundary on the lines, and 0 between them."""
        return self._spread(self.probabilities)

    @cached_property
    def orientation(self) -> Floats:
        """(height, width): the lines' angle, from 0 (level) up to π, clockwise on the screen."""
        return self._spread(self.angles)

    def to_uint8(self) -> Bytes:
        """`strength` from 0 to 255, as `rimline boundaries` writes it."""
        return self._spread(np.rint(255 * self.probabilities).astype(np.uint8))

    def _spread(self, values: Array) -> Array:
        plane = np.zeros((self.height, self.width), values.dtype)
        plane[self.rows, self.columns] = values
        return plane


def boundaries(
    image: ImageLike, *, cues: Cues = "learned", model: str | os.PathLike[str] | None = None
) -> BoundaryMap:
    """Where people would draw boundaries in an image.

    `image` is a path, a file's bytes, an array (grey or RGB) or a PIL image. `cues` is `learned`,
    `pb` or `completion`. `model` is a file from `rimline fit`. Raises `ImageError` for an image
    that cannot be read.
    """
    return boundaries_with(
        image, Options(cues=cues).cues, load_model(Path(model) if model else None)
    )


def boundaries_with(image: ImageLike, cues: Cues, model: Model) -> BoundaryMap:
    photo = read_photo(image, WORKING_SIDE)
    return thin_map(boundary_energy(photo.pixels, cues, model), photo.width, photo.height)


def boundary_energy(pixels: Bytes, cues: Cues, model: Model) -> Floats:
    """The probability of a boundary at each of the RGB pixels, not thinned."""
    if cues == "learned":
        from rimline.detectors.learned import learned_energy

        return learned_energy(pixels)
    if cues == "completion":
        from rimline.detectors.completion import completion_energy

        return completion_energy(pixels, model)
    from rimline.detectors.pb import pb_energy

    return pb_energy(pixels, model)


def thin_map(energy: Floats, width: int, height: int) -> BoundaryMap:
    """The crests of `energy`, drawn on an image of that size or larger."""
    ridges = find_ridges(energy, FLOOR, CREST_SIGMA)
    rows, columns, sources = ridges.rows, ridges.columns, np.arange(len(ridges.rows))
    if energy.shape != (height, width):
        rows, columns, sources = _enlarged(ridges, energy.shape, width, height)
    x, y = ridges.normals[sources].T
    angles = np.arctan2(x, -y) % np.float32(np.pi) % np.float32(np.pi)
    return BoundaryMap(width, height, rows, columns, ridges.strength[sources], angles)


def _enlarged(
    ridges: Ridges, shape: tuple[int, ...], width: int, height: int
) -> tuple[Array, Array, Array]:
    """Straight lines between neighbouring crest points: rows, columns, and each one's source.

    Enlarging the map and thinning that would take memory and time for every pixel of the photo.
    """
    limit = np.array([width, height])
    points = np.minimum(ridges.points * (limit / shape[::-1]), limit - 1).astype(int)
    own = np.arange(len(points))
    index = np.full((shape[0] + 1, shape[1] + 1), -1)
    index[ridges.rows, ridges.columns] = own

    def beside(down: int, right: int) -> Array:
        return np.asarray(index[ridges.rows + down, ridges.columns + right])

    # A diagonal neighbour is skipped where a third point already joins the two.
    diagonals = [
        np.where((beside(0, x) < 0) & (beside(1, 0) < 0), beside(1, x), -1) for x in (-1, 1)
    ]
    ends = np.concatenate([own, beside(0, 1), beside(1, 0), *diagonals])
    starts, ends = np.resize(own, len(ends))[ends >= 0], ends[ends >= 0]
    spans = points[ends] - points[starts]
    counts = np.maximum(abs(spans).max(axis=1), 1)
    line = np.repeat(np.arange(len(counts)), counts)
    share = (np.arange(len(line)) - (counts.cumsum() - counts)[line]) / counts[line]
    columns, rows = (points[starts[line]] + np.rint(share[:, None] * spans[line]).astype(int)).T
    _, first = np.unique(rows * width + columns, return_index=True)
    return rows[first], columns[first], np.where(share < 0.5, starts[line], ends[line])[first]
