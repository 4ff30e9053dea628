"""Quadrature filters, and textons: the typical responses to them (Malik et al. 2001)."""

from functools import cache

import numpy as np
from scipy.special import dawsn

from rimline.arrays import Bytes, Doubles, Floats
from rimline.detectors.oriented import axes, correlate

TEXTONS = 64
BANK_ANGLES = np.arange(6) * np.pi / 6
BANK_SIGMA = 0.6
BANK_ELONGATION = 2.0
BANK_REACH = 3
# Responses grow as their logarithm beyond this, so that strong edges do not take every texton.
CONTRAST_KNEE = 0.04


def balanced(kernel: Doubles) -> Floats:
    """A filter that ignores a constant, with absolute values that sum to 1."""
    kernel = kernel - abs(kernel) * kernel.sum() / abs(kernel).sum()
    return np.asarray(kernel / abs(kernel).sum(), np.float32)


def quadrature_pair(angle: float, sigma: float, elongation: float, reach: int) -> list[Floats]:
    """A Gaussian's second derivative across `angle`, and its Hilbert transform."""
    along, across = axes(reach, angle)
    u = across / (sigma * np.sqrt(2))
    envelope = np.exp(-0.5 * (along / (sigma * elongation)) ** 2)
    envelope[np.hypot(along, across) > reach + 0.2] = 0  # OpenCV skips a kernel's zeros.
    even = (2 * u**2 - 1) * np.exp(-(u**2))
    odd = ((2 * u**2 - 1) * dawsn(u) - u) * 2 / np.sqrt(np.pi)  # Dawson's is a Gaussian's.
    return [balanced(envelope * even), balanced(envelope * odd)]


@cache
def bank() -> list[Floats]:
    """Six quadrature pairs and one centre-surround filter."""
    pairs = [quadrature_pair(a, BANK_SIGMA, BANK_ELONGATION, BANK_REACH) for a in BANK_ANGLES]
    squared = (np.hypot(*axes(BANK_REACH, 0)) / BANK_SIGMA) ** 2 / 2
    return [
        *(kernel for pair in pairs for kernel in pair),
        balanced((squared - 1) / np.exp(squared)),
    ]


def responses(lightness: Floats) -> Floats:
    """The bank's output on an image from 0 to 1, shaped (13, pixels)."""
    raw = np.stack([correlate(lightness, kernel).ravel() for kernel in bank()])
    norm = np.sqrt(np.einsum("fp,fp->p", raw, raw)) / CONTRAST_KNEE + np.float32(1e-6)
    raw *= np.log1p(norm) / (norm * CONTRAST_KNEE)
    return raw


def texton_map(lightness: Floats, textons: Floats) -> Bytes:
    """Each pixel's nearest of the `textons` (64, 13)."""
    closeness = responses(lightness).T @ textons.T
    closeness -= (textons**2).sum(axis=1) / 2
    return np.asarray(closeness.argmax(axis=1), np.uint8).reshape(lightness.shape)
