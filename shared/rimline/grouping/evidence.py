"""What each kind of cue sees in a photo: four maps and the tangents, at every scale."""

from dataclasses import dataclass

import cv2
import numpy as np

from rimline import rivals
from rimline.arrays import Array, Bytes, Floats
from rimline.detectors.network import BOUNDARY, FIGURE, OUTLINE
from rimline.detectors.object_maps import object_maps
from rimline.grouping.edges import find_edges
from rimline.grouping.effort import effort_for
from rimline.grouping.pyramid import Shape, gaussian_pyramid, scale_shapes
from rimline.grouping.tangents import fit_tangents, frame_sides, level_lines, linked, ridge_chains
from rimline.model import Model
from rimline.options import Cues, Options
from rimline.photos import Photo
from rimline.planes import bounded, resized

TONE = 3
"""The plane after the network's three: the one whose brightness and contrast link tangents."""

FIGURE_LEVELS = (0.5, 0.1)
ENERGY_BLUR = 1.0
LARGEST_MAP = 512
OVERVIEW_SIZE = 128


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
    size = options.deciding.size
    if options.method in ("rc", "ej"):
        size = min(size, rivals.LARGEST_SIZE)
    shapes = scale_shapes(photo.width, photo.height, size, effort_for(options).coarsest)
    if options.method != "ms":
        shapes = shapes[-1:]
    if _is_blank(photo.pixels):
        nothing = np.zeros((*shapes[0], 4), np.float32)
        return Evidence([Scale(nothing, np.empty((0, 4), np.float32))], nothing[:1, :1])
    if options.cues == "learned":
        overview, levels = _network_planes(photo.pixels, shapes)
        if options.size > options.deciding.size:
            finer = scale_shapes(photo.width, photo.height, options.size, size + 1)
            levels += [resized(levels[-1], shape) for shape in finer]
    else:
        overview, levels = _energy_planes(photo.pixels, shapes, options.cues, model)
    return Evidence([Scale(planes, _tangents(planes, options)) for planes in levels], overview)


def _is_blank(pixels: Bytes) -> bool:
    return bool((pixels[0] == pixels[0, 0]).all() and (pixels == pixels[0]).all())


def _tangents(planes: Floats, options: Options) -> Floats:
    shape, floor = (planes.shape[0], planes.shape[1]), effort_for(options).ridge_floor
    chains = [frame_sides(shape)] if options.frame else []
    if options.follows_edges:
        chains.append(linked(*find_edges(planes[..., TONE].copy()), shape))
    elif options.cues == "learned":
        middle, faint = level_lines(planes[..., FIGURE], FIGURE_LEVELS)
        chains += [middle, ridge_chains(planes[..., OUTLINE] + planes[..., BOUNDARY], floor), faint]
    else:
        chains.append(ridge_chains(2 * planes[..., OUTLINE], floor))
    return fit_tangents(chains, shape)


def _network_planes(pixels: Bytes, shapes: list[Shape]) -> tuple[Floats, list[Floats]]:
    """The overview and each scale's planes. The figure map serves as the tone too."""
    maps = object_maps(pixels, bounded(shapes[-1], LARGEST_MAP))
    merged = np.asarray(cv2.merge([*maps, maps[FIGURE]]))
    overview = resized(merged, bounded(merged.shape, OVERVIEW_SIZE))
    return overview, [resized(merged, shape) for shape in shapes]


def _energy_planes(
    pixels: Bytes, shapes: list[Shape], cues: Cues, model: Model
) -> tuple[Floats, list[Floats]]:
    """Section 4's boundary energy, smoothed and normalized to [0, 1], stands in as the outline."""
    from rimline.boundary_maps import boundary_energy
    from rimline.detectors.barrier import enclosure

    pixels = resized(pixels, shapes[-1])
    energy = boundary_energy(resized(pixels, bounded(shapes[-1], LARGEST_MAP)), cues, model)
    figure = enclosure(pixels)
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) / np.float32(255)

    def planes_of(tone: Array) -> Floats:
        sharp = resized(energy, tone.shape)
        smooth: Array = cv2.GaussianBlur(sharp, (0, 0), ENERGY_BLUR)
        smooth /= max(smooth.max(), 1e-6)
        return np.stack([resized(figure, tone.shape), smooth, sharp, tone], axis=2)

    levels = [planes_of(level) for level in gaussian_pyramid(grey, shapes)]
    return planes_of(resized(grey, bounded(shapes[-1], OVERVIEW_SIZE))), levels
