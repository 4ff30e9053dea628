"""What each kind of cue sees in a photo: four maps and the tangents, at every scale."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from rimline.arrays import Array, Bytes, Floats
from rimline.curves import Curves
from rimline.detectors.network import BOUNDARY, FIGURE, OUTLINE
from rimline.detectors.object_maps import object_maps
from rimline.detectors.oriented import bounded, resized
from rimline.detectors.ridges import find_ridges
from rimline.grouping.edges import find_edges
from rimline.grouping.pyramid import Shape, gaussian_pyramid, scale_shapes
from rimline.grouping.tangents import fit_tangents, frame_sides, level_lines, linked
from rimline.model import Model
from rimline.options import Cues, Options
from rimline.photos import Photo

TONE = 3
"""The plane after the network's three: the one whose brightness and contrast link tangents."""

COARSEST = {"learned": 90, "pb": 30, "completion": 30}
LONGEST_TANGENT = 16
FIGURE_LEVELS = (0.5, 0.1)
RIDGE_FLOOR = 0.15
ENERGY_BLUR = 1.0
LARGEST_ENERGY_MAP = 512
LARGEST_NETWORK_MAP = 512
OVERVIEW_SIZE = 160


@dataclass(frozen=True, eq=False)
class Scale:
    planes: Floats
    """(h, w, 4) from 0 to 1: FIGURE, OUTLINE, BOUNDARY and TONE."""
    tangents: Floats


@dataclass(frozen=True, eq=False)
class Evidence:
    scales: list[Scale]
    """Coarsest first."""
    overview: Floats
    """The planes at one modest size, against which contours of every scale are ranked."""


def gather(photo: Photo, options: Options, model: Model) -> Evidence:
    shapes = scale_shapes(photo.width, photo.height, options.size, COARSEST[options.cues])
    if options.method != "ms":
        shapes = shapes[-1:]
    if _is_blank(photo.pixels):
        nothing = np.zeros((*shapes[0], 4), np.float32)
        return Evidence([Scale(nothing, np.empty((0, 4), np.float32))], nothing[:1, :1])
    if options.cues == "learned":
        overview, levels = _learned(photo.pixels, shapes)
    else:
        overview, levels = _classical(photo.pixels, shapes, _energy_detector(options.cues), model)
    scales = []
    for shape, (planes, chains) in zip(shapes, levels, strict=True):
        sides = [frame_sides(shape)] if options.frame else []
        scales.append(Scale(planes, fit_tangents(sides + chains, shape, LONGEST_TANGENT)))
    return Evidence(scales, overview)


def _is_blank(pixels: Bytes) -> bool:
    return max(cv2.meanStdDev(pixels)[1].ravel()) == 0


Levels = list[tuple[Floats, list[Curves]]]


def _learned(pixels: Bytes, shapes: list[Shape]) -> tuple[Floats, Levels]:
    """Tangents follow level lines of the figure map, and ridges of the other two maps."""
    maps = object_maps(pixels, bounded(shapes[-1], LARGEST_NETWORK_MAP))
    merged = np.asarray(cv2.merge([*maps, maps[FIGURE]]))
    levels = []
    for shape in shapes:
        planes = resized(merged, shape)
        middle, *others = level_lines(planes[..., FIGURE], FIGURE_LEVELS) or [Curves.of([])]
        levels.append((planes, [middle, _ridge_chains(planes), *others]))
    return resized(merged, bounded(merged.shape, OVERVIEW_SIZE)), levels


def _ridge_chains(planes: Floats) -> Curves:
    strength = planes[..., OUTLINE] + planes[..., BOUNDARY]
    ridges = find_ridges(strength, RIDGE_FLOOR)
    order = np.argsort(-ridges.strength, kind="stable")
    points, normals = (rows.take(order, axis=0) for rows in (ridges.points, ridges.normals))
    return linked(points, normals, strength.shape)


def _energy_detector(cues: Cues) -> Callable[[Bytes, Model], Floats]:
    if cues == "completion":
        from rimline.detectors.completion import completion_energy

        return completion_energy
    from rimline.detectors.pb import pb_energy

    return pb_energy


def _classical(
    pixels: Bytes, shapes: list[Shape], detector: Callable[[Bytes, Model], Floats], model: Model
) -> tuple[Floats, Levels]:
    """Section 4: Elder–Zucker edges, with a boundary energy smoothed and normalized to [0, 1]."""
    from rimline.detectors.barrier import enclosure

    pixels = resized(pixels, shapes[-1])
    energy = detector(resized(pixels, bounded(shapes[-1], LARGEST_ENERGY_MAP)), model)
    figure = enclosure(pixels)
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) / np.float32(255)

    def planes_of(level: Array) -> Floats:
        sharp = resized(energy, level.shape)
        smooth = cv2.GaussianBlur(sharp, (0, 0), ENERGY_BLUR)
        smooth /= max(smooth.max(), 1e-6)
        return np.stack([resized(figure, level.shape), smooth, sharp, level], axis=2)

    levels = [
        (planes_of(level), [linked(*find_edges(level), level.shape)])
        for level in gaussian_pyramid(grey, shapes)
    ]
    return planes_of(resized(grey, bounded(shapes[-1], OVERVIEW_SIZE))), levels
