"""Histogram gradients: how much the two halves of a disc around each pixel differ."""

from functools import lru_cache

import cv2
import numpy as np

from rimline.arrays import Array, Bytes, Floats
from rimline.detectors import _half_discs
from rimline.detectors.oriented import ANGLES, ORIENTATIONS, axes, correlate

# A pixel's weight. One that the diameter cuts gives part of it to each half.
WHOLE = 2


@lru_cache(maxsize=16)
def disc(radius: float) -> Array:
    """Weights (side, side, 9): one half minus the other at each orientation, then their sum."""
    reach = int(radius) + 1
    inside = np.hypot(*axes(reach, 0)) <= radius
    signs = [np.clip(np.rint(2 * WHOLE * axes(reach, a)[1]), -WHOLE, WHOLE) for a in ANGLES]
    weights = np.dstack([*signs, np.full(inside.shape, WHOLE)]) * inside[..., None]
    return np.asarray(weights, np.int16)


def histogram_gradient(labels: Bytes, bins: int, radius: float, spread: int = 1) -> Floats:
    """The χ² distance, from 0 to 1, between the halves' histograms, shaped (8, height, width).

    `labels` are below `bins`, which is at most 64. Each also counts toward the bins less than
    `spread` away. The kernel counts in 16 bits, which holds for a radius and a spread up to 8.
    """
    weights = disc(radius)
    reach = len(weights) // 2
    padded = cv2.copyMakeBorder(labels, reach, reach, reach, reach, cv2.BORDER_REFLECT)

    def sparse(table: Array) -> tuple[Array, Array]:
        y, x = np.nonzero(table.any(axis=2))
        return ((y - reach) * padded.shape[1] + x - reach).astype(np.int32), table[y, x]

    step = np.roll(weights, 1, axis=1) - weights
    out = np.empty((ORIENTATIONS, *labels.shape), np.float32)
    _half_discs.slide(np.asarray(padded), bins, spread, *sparse(weights), *sparse(step), out)
    out /= np.float32(weights[..., -1].sum() * spread**2)
    return out


@lru_cache(maxsize=16)
def parabola_kernels(radius: float) -> list[Floats]:
    """Filters that give the middle value of a least-squares parabola across each orientation."""
    kernels = []
    for angle in ANGLES:
        along, across = axes(int(radius), angle)
        window = np.clip(radius / 4 + 0.5 - abs(along), 0, 1) * (np.hypot(along, across) <= radius)
        basis = window.ravel() ** 0.5 * np.stack([across.ravel() ** power for power in (0, 2)])
        kernel = np.linalg.pinv(basis)[:, 0].reshape(window.shape) * window**0.5
        kernels.append(kernel.astype(np.float32))
    return kernels


def smooth_across(stack: Floats, radius: float) -> Floats:
    """Merge the double peaks that a histogram gradient has beside a boundary."""
    return np.stack(
        [correlate(*pair) for pair in zip(stack, parabola_kernels(radius), strict=True)]
    )
