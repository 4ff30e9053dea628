"""Fitting Ren and Malik's prior on contour shape (section 3) to people's boundaries."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks
from scipy.special import ive

from rimline.arrays import Array, Doubles, Floats
from rimline.detectors.messages import DIRECTIONS, STEP, TURNS
from rimline.detectors.oriented import ORIENTATIONS

# Pixels of smoothing before a contour's direction is read. Each coarser scale doubles it.
SMOOTHING = 2.0
# Radians a pixel. Weaker maxima of curvature are those of the pixel grid.
LEAST_CURVATURE = 0.1
# How many steps messages travel to each side of a pixel.
STEPS = 12
# Keeps turns possible where all the boundaries were straight.
LEAST_VARIANCE = 0.01


def fit_prior(contours: Sequence[Doubles]) -> dict[str, Array]:
    """The model's `completion/turns`, `completion/agreement` and `completion/lengths`."""
    arrays: dict[str, Array] = {
        "turns": _turns(contours),
        "agreement": _agreement(contours),
        "lengths": _lengths(np.concatenate([segment_lengths(c) for c in contours])),
    }
    return {f"completion/{name}": array.astype(np.float32) for name, array in arrays.items()}


def headings(contour: Doubles, smoothing: float = SMOOTHING) -> Doubles:
    """The tangent's angle between each point and the next, without jumps of 2π."""
    dx, dy = gaussian_filter1d(np.diff(contour, axis=0), smoothing, axis=0, mode="nearest").T
    return np.asarray(np.unwrap(np.arctan2(dy, dx)))


def directions(contour: Doubles, scales: int) -> Array:
    """Eq. 3's C: the nearest of the 16 directions, shaped (scales, steps along the contour)."""
    angles = np.array([headings(contour, SMOOTHING * 2**level)[::STEP] for level in range(scales)])
    return np.asarray(np.rint(angles * ORIENTATIONS / np.pi) % DIRECTIONS, int)


def segment_lengths(contour: Doubles, least_curvature: float = LEAST_CURVATURE) -> Array:
    """The pixels between successive maxima of curvature."""
    return np.diff(find_peaks(abs(np.diff(headings(contour))), least_curvature)[0])


def _turns(contours: Sequence[Doubles]) -> Doubles:
    """Eq. 11's h: the discrete Gaussian with the variance of the turns between corners."""
    turns = np.concatenate([np.diff(headings(contour)[::STEP]) for contour in contours])
    smooth = turns[abs(turns) < STEP * LEAST_CURVATURE] * ORIENTATIONS / np.pi
    chances = ive(TURNS, np.mean(smooth**2) + LEAST_VARIANCE)
    return np.asarray(chances / chances.sum())


def _agreement(contours: Sequence[Doubles]) -> Doubles:
    """How likely each difference between an orientation and the coarser scale's is, with mean 1.

    By Bayes' rule, Eq. 13's P(θ' | θ, coarser) is then proportional to h(θ' − θ) times this.
    """
    fine, coarse = np.concatenate([directions(contour, 2) for contour in contours], axis=1)
    differences = np.concatenate([fine - coarse, coarse - fine]) % ORIENTATIONS
    counts = np.bincount(differences, minlength=ORIENTATIONS) + 1
    return np.asarray(counts / counts.mean())


def _lengths(segments: Array) -> Floats:
    """Eq. 12's P_length for each split into steps ahead and behind.

    Messages stop after STEPS. The evidence further on is expected to be 1, so the last row and
    column take the prior of all that is longer.
    """
    counts = np.bincount(segments // STEP, minlength=2 * STEPS + 1) + 1e-3
    ahead, behind = np.indices((len(counts), len(counts)))
    table = np.append(counts, np.zeros(len(counts)))[ahead + behind]
    for axis in (0, 1):
        table = np.add.reduceat(table, np.arange(STEPS + 1), axis)
    return np.asarray(table / table.sum(), np.float32)
