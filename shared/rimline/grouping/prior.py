"""Sections 5.1 and 5.2: a coarse contour as a spatial prior on the next scale."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from rimline._curves import resample
from rimline.arrays import Array, Floats
from rimline.grouping import _prior

REACH = 16.0
"""The distance in pixels at which the distance cue's table ends."""
FEWEST_SAMPLES = 128


class Corridor(NamedTuple):
    """The nodes near a prior that run its way, in their order along it."""

    nodes: NDArray[np.intp]
    cues: Floats
    """(2, n): distance over REACH, and angle over a right angle."""
    tails: Floats
    heads: Floats
    """Positions along the prior, in pixels."""
    perimeter: float


def fourier_outline(points: Array, coefficients: int) -> Floats:
    """A closed curve rebuilt from its lowest Fourier coefficients, as points (n, 2)."""
    count = cv2.getOptimalDFTSize(max(FEWEST_SAMPLES, 2 * coefficients))
    offsets = np.array([0, len(points)], np.int32)
    samples, _ = resample(np.ascontiguousarray(points, np.float32), offsets, count)
    spectrum = cv2.dft(samples)  # Two channels are a complex number.
    spectrum[0, coefficients // 2 + 1 : count - (coefficients - 1) // 2] = 0
    return np.asarray(cv2.idft(spectrum, flags=cv2.DFT_SCALE)[0], np.float32)


def corridor(ends: Floats, outline: Floats, reach: float) -> Corridor:
    """Measure the nodes within `reach` pixels against a prior's outline."""
    nodes, matches, perimeter = _prior.project(ends, outline, reach)
    order = np.argsort(matches[2], kind="stable")
    matches = matches.take(order, axis=1)
    matches[0] /= REACH
    return Corridor(nodes[order], matches[:2], matches[2], matches[3], perimeter)
