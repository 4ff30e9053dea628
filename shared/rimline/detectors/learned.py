"""The cue network's general boundary map, for any size of picture."""

import cv2
import numpy as np

from rimline.arrays import Bytes, Floats
from rimline.detectors.network import BOUNDARY, CELL, run_network
from rimline.planes import resized, sigmoid

# The long sides at which the network looks at a photo. The small view sees whole objects.
SMALL_SIDE, LARGE_SIDE = 320, 640
# A thumbnail is enlarged by no more than this.
GREATEST_ZOOM = 3


def learned_energy(pixels: Bytes) -> Floats:
    """The probability of a boundary at each of the RGB pixels, not thinned.

    One view is mirrored, so that the two make different mistakes.
    """
    if not cv2.meanStdDev(pixels)[1].any():  # The network would see faint lines by the frame.
        return np.zeros(pixels.shape[:2], np.float32)
    mirrored = _logits(np.ascontiguousarray(pixels[:, ::-1]), LARGE_SIDE)
    return sigmoid((_logits(pixels, SMALL_SIDE) + mirrored[:, ::-1]) / 2)


def _logits(pixels: Bytes, side: int) -> Floats:
    height, width = pixels.shape[:2]
    zoom = min(side / max(height, width), GREATEST_ZOOM)
    shape = tuple(CELL * max(1, round(zoom * n / CELL)) for n in (height, width))
    logits = run_network(resized(pixels, shape))[BOUNDARY]
    # Linear interpolation would put every crest on a pixel of the network's coarser grid.
    return np.asarray(cv2.resize(logits, (width, height), interpolation=cv2.INTER_CUBIC))
