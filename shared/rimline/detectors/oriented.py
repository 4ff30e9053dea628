"""Stacks of maps shaped (8, height, width), one for each orientation of a boundary.

An orientation is the angle of the boundary's tangent in [0, π), from the x axis toward the y
axis, which points down.
"""

import cv2
import numpy as np

from rimline.arrays import Array, Bytes, Doubles, Floats
from rimline.planes import resized

ORIENTATIONS = 8
ANGLES = np.arange(ORIENTATIONS) * np.pi / ORIENTATIONS


def axes(reach: int, angle: float) -> tuple[Doubles, Doubles]:
    """Each pixel's distance along and across a line through the middle of a square kernel."""
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    return x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)


def correlate(plane: Floats, kernel: Floats) -> Floats:
    return np.asarray(cv2.filter2D(plane, -1, kernel, borderType=cv2.BORDER_REFLECT))


def resized_stack(stack: Floats, shape: tuple[int, ...]) -> Floats:
    if stack.shape[1:] == shape[:2]:
        return stack
    return np.stack([resized(plane, shape) for plane in stack])


def strongest(stack: Array) -> tuple[Array, Bytes]:
    """Each pixel's greatest value and its orientation. `argmax` is slow along a first axis."""
    best = stack.max(axis=0)
    indices = np.arange(ORIENTATIONS, dtype=np.uint8)[:, None, None]
    return best, ((stack == best) * indices).max(axis=0)
