"""The network's three maps of a photo, from a glance at all of it and a closer second look.

The second look is mirrored and covers only what the glance found salient. So a small object is
seen at a higher resolution, and a large one gets the mean of two opinions.
"""

import math

import cv2
import numpy as np

from rimline.arrays import Array, Bytes, Floats
from rimline.detectors.network import FIGURE, run_network
from rimline.planes import bounded, resized, sigmoid

SOURCE_SIZE = 320
"""The long side of the pixels that both looks are cut from, as of the training pictures.

Finer texture than the network was trained on misleads it."""
GLANCE_SIDE, LOOK_SIDE = 224, 256
"""Each view is squeezed into a square, as in training."""
SALIENT_LOGIT = -1.0
MARGIN = 0.1
LEAST_SPAN = 0.3
"""The second look covers at least this share of each side of the photo."""
LOOK_WEIGHT = 0.65
FEATHER = 0.06


def object_maps(pixels: Bytes, shape: tuple[int, int]) -> Floats:
    """Probabilities (3, height, width): FIGURE, OUTLINE and BOUNDARY."""
    pixels = resized(pixels, bounded(pixels.shape, SOURCE_SIZE))
    rows, columns = slice(0, shape[0]), slice(0, shape[1])
    logits = _look(pixels, shape, rows, columns, GLANCE_SIDE, mirrored=False)
    salient = logits[FIGURE] > min(SALIENT_LOGIT, logits[FIGURE].max() - 1)
    left, top, width, height = cv2.boundingRect(salient.view(np.uint8))
    rows, columns = _window(top, height, shape[0]), _window(left, width, shape[1])
    closer = _look(pixels, shape, rows, columns, LOOK_SIDE, mirrored=True)
    closer -= logits[:, rows, columns]
    closer *= LOOK_WEIGHT * np.outer(_fade(rows, shape[0]), _fade(columns, shape[1]))
    logits[:, rows, columns] += closer
    return sigmoid(logits)


def _window(start: int, length: int, side: int) -> slice:
    margin = max(MARGIN * length + 0.04 * side, (LEAST_SPAN * side - length) / 2)
    return slice(max(math.floor(start - margin), 0), min(math.ceil(start + length + margin), side))


def _fade(window: slice, side: int) -> Array:
    """1 inside a window, falling to 0 at those of its ends that are not the photo's."""
    at = np.arange(window.start, window.stop, dtype=np.float32) + 0.5
    before = at - window.start if window.start > 0 else np.inf
    after = window.stop - at if window.stop < side else np.inf
    return np.asarray(np.minimum(np.minimum(before, after) / (FEATHER * len(at)), np.ones_like(at)))


def _look(
    pixels: Bytes,
    shape: tuple[int, int],
    rows: slice,
    columns: slice,
    side: int,
    *,
    mirrored: bool,
) -> Floats:
    """Logits over a window of the photo, where the window counts pixels of `shape`."""
    down, across = pixels.shape[0] / shape[0], pixels.shape[1] / shape[1]
    size = (columns.stop - columns.start, rows.stop - rows.start)
    x_step, y_step = size[0] * across / side, size[1] * down / side
    x, x_step = (columns.stop, -x_step) if mirrored else (columns.start, x_step)
    x, y = x * across + (x_step - 1) / 2, rows.start * down + (y_step - 1) / 2
    view = cv2.warpAffine(
        pixels,
        np.array([[x_step, 0, x], [0, y_step, y]]),
        (side, side),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    logits = run_network(np.asarray(view, np.uint8))[:, :, :: -1 if mirrored else 1]
    return np.stack([cv2.resize(plane, size, interpolation=cv2.INTER_CUBIC) for plane in logits])
