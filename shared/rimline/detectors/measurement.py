"""Ren and Malik's local measurement model (section 4), with colour as well as grey."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from rimline.arrays import Array, Floats
from rimline.detectors.half_discs import histogram_gradient, smooth_across
from rimline.detectors.oriented import ANGLES, ORIENTATIONS, correlate, resized_stack, strongest
from rimline.detectors.pb import BRIGHTNESS_SPREAD, COLOUR_SPREAD, RADIUS, value_gradient
from rimline.detectors.textons import TEXTONS, quadrature_pair, texton_map
from rimline.planes import sigmoid

SIGMA, ELONGATION, REACH = 1.4, 2.0, 5
PARABOLA_SIGMA = 1.0
# Pixels. The distance to the parabola's top when that is further, or when it opens upward.
FARTHEST = 4.0
# The share of a pixel's probability that goes to all orientations alike: junctions have several.
STRAY = 0.06

_TURN = (ANGLES[:, None] - ANGLES + np.pi / 2) % np.pi - np.pi / 2
SQUARED_TURNS = (_TURN**2).astype(np.float32)


class Cues(NamedTuple):
    """What is measured at one scale. In a grey image the terms for colour are zero."""

    energies: Floats
    """(2, 8, height, width): the squared orientation energy of lightness, and of colour."""
    distances: Floats
    """(3, 8, height, width), or half that size: χ² of textons, of lightness and of colour."""


class Peaks(NamedTuple):
    """Each pixel's best orientation after gating. All are shaped (height, width)."""

    best: Floats
    """The paper's p_b*."""
    orientation: Array
    """θ*, as an index of `ANGLES`."""
    crosswise: Floats
    """p_b at right angles to θ*."""
    distance: Floats
    """Pixels to the top of the parabola across θ*."""


@cache
def filters() -> list[list[Floats]]:
    return [quadrature_pair(angle, SIGMA, ELONGATION, REACH) for angle in ANGLES]


def add_energy(planes: Floats, totals: Floats) -> None:
    """Add each plane's squared orientation energy (Eq. 4) to `totals` (8, height, width)."""
    for plane in planes:
        for total, pair in zip(totals, filters(), strict=True):
            for kernel in pair:
                cv2.accumulateSquare(correlate(plane, kernel), total)


def energies_of(planes: Floats) -> Floats:
    """`Cues.energies` for L, a and b, or for L alone."""
    energies = np.zeros((2, ORIENTATIONS, *planes.shape[1:]), np.float32)
    add_energy(planes[:1], energies[0])
    add_energy(planes[1:], energies[1])
    return energies


def distances_of(planes: Floats, textons: Floats) -> Floats:
    """`Cues.distances` for L, a and b, or for L alone."""
    lightness, *chroma = planes
    texture = histogram_gradient(texton_map(lightness, textons), TEXTONS, RADIUS)
    brightness = value_gradient(lightness, RADIUS, BRIGHTNESS_SPREAD)
    colour = sum((value_gradient(c, RADIUS, COLOUR_SPREAD) for c in chroma), np.zeros_like(texture))
    return np.stack([smooth_across(stack, RADIUS) for stack in (texture, brightness, colour)])


def contrast(energies: Floats, gate: Floats) -> Floats:
    """p_con = 1 − exp(−OE / σ). `gate[:2]` holds 1 / σ for lightness and for colour."""
    return np.asarray(1 - np.exp(-np.sqrt(np.tensordot(gate[:2] ** 2, energies, 1))))


def texture_change(distances: Floats, gate: Floats) -> Floats:
    """1 − p_texture of Eq. 5. `gate[2:]` holds −τ / β, then 1 / β for each χ²."""
    return sigmoid(gate[2] + np.tensordot(gate[3:], distances, 1))


def peaks(cues: Cues, gate: Floats) -> Peaks:
    """Eq. 6, and the parabola of section 4.2 through its maximum."""
    gated = contrast(cues.energies, gate)
    gated *= resized_stack(texture_change(cues.distances, gate), gated.shape[1:])
    best, orientation = strongest(gated)
    crosswise = np.take_along_axis(gated, (orientation[None] + ORIENTATIONS // 2) % ORIENTATIONS, 0)

    # A Gaussian's derivatives are the slope and curvature of the least-squares parabola under it.
    blurred = cv2.GaussianBlur(best, (0, 0), PARABOLA_SIGMA)
    dx, dy, dxx, dxy, dyy = (
        cv2.Sobel(blurred, -1, i, j, scale=2.0 ** (i + j - 4))
        for i, j in ((1, 0), (0, 1), (2, 0), (1, 1), (0, 2))
    )
    x, y = (axis.astype(np.float32)[orientation] for axis in (-np.sin(ANGLES), np.cos(ANGLES)))
    slope, bend = abs(x * dx + y * dy), -(x * x * dxx + 2 * x * y * dxy + y * y * dyy)
    distance = np.minimum(slope / np.maximum(bend, 1e-9), FARTHEST)
    return Peaks(best, orientation, crosswise[0], distance)


def suppressed(found: Peaks, position: Floats) -> Floats:
    """Eq. 7, the soft non-maximum suppression. `position` holds its α₁, α₂, β₁ and β₂."""
    base, slope, power, growth = position
    factor = (base + slope * found.distance) ** -(power + growth * found.best)
    return np.asarray(np.minimum(found.best * factor, 1))


def orientation_shares(found: Peaks, spread: Floats) -> Floats:
    """How each pixel's probability divides over orientations. `spread` holds Eq. 8's α and β."""
    variance = np.exp(np.maximum(-spread[1] * found.best / (found.crosswise + spread[0]), -4))
    shares = np.exp(SQUARED_TURNS.take(found.orientation, axis=1) * (-0.5 / variance))
    shares *= (1 - STRAY) / shares.sum(axis=0)
    return np.asarray(shares + STRAY / ORIENTATIONS)
