"""Edge detection with local scale control (Elder and Zucker 1998).

Each pixel uses the smallest Gaussian at which its derivative stands out from the sensor's noise,
so sharp edges are placed exactly and blurred ones are still found.
"""

import math
from functools import cache

import cv2
import numpy as np

from rimline.arrays import Array, Floats

NOISE = 1.6 / 255
GRADIENT_SCALES = (0.5, 1, 2, 4, 8, 16)
CURVATURE_SCALES = (0.5, 1, 2, 4)
# Multiples of a filter's response to noise that give a pointwise error rate of 2e-7: the
# gradient's magnitude follows a Rayleigh law, and the second derivative a normal one.
GRADIENT_BOUND = math.sqrt(-2 * math.log(2e-7))
CURVATURE_BOUND = 5.2


@cache
def _kernels(sigma: float) -> tuple[Floats, ...]:
    """A sampled Gaussian and its first and second derivatives, for correlation."""
    x = np.arange(-math.ceil(3.5 * sigma), math.ceil(3.5 * sigma) + 1)
    bell = np.exp(-0.5 * (x / sigma) ** 2)
    bell /= bell.sum()
    slope, bend = x * bell, (x**2 - x**2 @ bell) * bell
    return tuple(
        k.astype(np.float32) for k in (bell, slope / (slope @ x), 2 * bend / (bend @ x**2))
    )


def _derivative(image: Floats, sigma: float, dx: int, dy: int) -> Array:
    return cv2.sepFilter2D(image, -1, _kernels(sigma)[dx], _kernels(sigma)[dy])


def _noise(sigma: float, order: int) -> float:
    """The deviation of a derivative of pure noise. Sampled kernels differ from analytic ones."""
    kernels = _kernels(sigma)
    return NOISE * float(np.linalg.norm(kernels[0]) * np.linalg.norm(kernels[order]))


def _gradient(image: Floats) -> tuple[Array, Array]:
    """The gradient at each pixel's minimum reliable scale; zero where it has none."""
    gx, gy = np.zeros_like(image), np.zeros_like(image)
    for sigma in reversed(GRADIENT_SCALES):
        x, y = _derivative(image, sigma, 1, 0), _derivative(image, sigma, 0, 1)
        reliable = x * x + y * y > (GRADIENT_BOUND * _noise(sigma, 1)) ** 2
        gx, gy = np.where(reliable, x, gx), np.where(reliable, y, gy)
    return gx, gy


def _curvature(image: Floats, nx: Array, ny: Array) -> Array:
    """The second derivative along the normals, at each pixel's minimum reliable scale."""
    curvature = np.zeros_like(image)
    for sigma in reversed(CURVATURE_SCALES):
        xx, xy, yy = (_derivative(image, sigma, 2 - dy, dy) for dy in range(3))
        along = nx * nx * xx + 2 * nx * ny * xy + ny * ny * yy
        curvature = np.where(abs(along) > CURVATURE_BOUND * _noise(sigma, 2), along, curvature)
    return curvature


def find_edges(image: Floats) -> tuple[Floats, Floats]:
    """Edge points (n, 2) and their unit normals, strongest first, for grey values from 0 to 1.

    An edge lies where the second derivative falls through zero along the gradient.
    """
    gx, gy = _gradient(image)
    strength = np.sqrt(gx * gx + gy * gy)
    nx, ny = gx / (strength + 1e-12), gy / (strength + 1e-12)
    curvature = _curvature(image, nx, ny)
    rows, columns = np.nonzero(curvature > 0)
    normals = np.column_stack([nx[rows, columns], ny[rows, columns]])
    steps = np.where(abs(normals) >= abs(normals[:, ::-1]), np.sign(normals), 0).astype(np.intp)
    padded, here = np.pad(curvature, 2), curvature[rows, columns]
    near, far = (padded[rows + 2 + k * steps[:, 1], columns + 2 + k * steps[:, 0]] for k in (1, 2))
    # On the edge itself the derivative is too small to be reliable, so look past one such pixel.
    beyond, span = np.where(near == 0, far, near), np.where(near == 0, 2, 1)
    crossing = np.flatnonzero(beyond < 0)
    crossing = crossing[np.argsort(-strength[rows, columns][crossing], kind="stable")]
    shift = span[crossing] * here[crossing] / (here[crossing] - beyond[crossing])
    points = np.column_stack([columns, rows])[crossing] + 0.5 + shift[:, None] * steps[crossing]
    return points.astype(np.float32), normals[crossing]
