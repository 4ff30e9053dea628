"""Small operations on maps that every stage uses."""

import cv2
import numpy as np

from rimline.arrays import Array


def bounded(shape: tuple[int, ...], side: int) -> tuple[int, int]:
    """The (height, width) of an image after its long side is reduced to at most `side`."""
    factor = min(1.0, side / max(shape[:2]))
    return max(1, round(shape[0] * factor)), max(1, round(shape[1] * factor))


def resized(image: Array, shape: tuple[int, ...]) -> Array:
    """The same field of view on a grid of (height, width) pixels."""
    if image.shape[:2] == shape[:2]:
        return image
    method = cv2.INTER_AREA if max(shape[:2]) < max(image.shape[:2]) else cv2.INTER_LINEAR
    return cv2.resize(image, (shape[1], shape[0]), interpolation=method)


def sigmoid(log_odds: Array) -> Array:
    """The logistic function, in a form that cannot overflow."""
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * log_odds))
