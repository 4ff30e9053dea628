"""The cue network: a figure map, an object-outline map and a general boundary map."""

import math
from functools import cache
from typing import Any

import cv2
import numpy as np

from rimline.arrays import Bytes, Floats
from rimline.model import NETWORK

FIGURE, OUTLINE, BOUNDARY = range(3)
CELL = 32
CELLS = 80
"""Cells in the input for object maps: about the 288 × 288 pixels that training ended on."""
WIDEST = 1.6
"""Longer pictures are squeezed to this aspect, as training squeezed them."""


@cache
def _session() -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Images run side by side in processes.
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(NETWORK, options, providers=["CPUExecutionProvider"])


def run_network(pixels: Bytes) -> Floats:
    """Logits (3, h / 2, w / 2) for RGB pixels (h, w, 3) whose sides are multiples of 32."""
    logits: Floats = _session().run(None, {"pixels": pixels})[0]
    return logits


def object_maps(pixels: Bytes) -> Floats:
    """Probabilities (h, w, 3) over the whole picture, at the network's own resolution."""
    aspect = min(max(pixels.shape[1] / pixels.shape[0], 1 / WIDEST), WIDEST)
    width, height = (CELL * round(math.sqrt(CELLS * a)) for a in (aspect, 1 / aspect))
    halving = pixels.shape[0] * pixels.shape[1] > 2 * width * height
    how = cv2.INTER_AREA if halving else cv2.INTER_LINEAR
    resized = np.asarray(cv2.resize(pixels, (width, height), interpolation=how), np.uint8)
    logits = cv2.merge(list(run_network(resized)))
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits), np.float32)
