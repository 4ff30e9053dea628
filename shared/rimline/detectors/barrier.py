"""A figure map that needs no network: how well colour walls each pixel off from the frame."""

import cv2
import numpy as np

from rimline.arrays import Bytes, Floats
from rimline.detectors._barrier import barrier_distance

SIDE = 96


def enclosure(pixels: Bytes) -> Floats:
    """The minimum barrier distance in Lab (Strand et al. 2013), from 0 to 1, at SIDE × SIDE."""
    small = cv2.resize(pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    lab = np.asarray(cv2.cvtColor(small, cv2.COLOR_RGB2Lab), np.uint8)
    distance: Floats = (barrier_distance(lab) * np.array([1, 2, 2], np.float32)).sum(axis=2)
    return distance / np.float32(max(distance.max(), 1))
