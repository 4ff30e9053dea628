"""The cue network's general boundary map, for any size of picture."""

import numpy as np

from rimline.arrays import Bytes, Floats
from rimline.detectors.network import BOUNDARY, CELL, run_network
from rimline.detectors.oriented import resized, sigmoid

# Long sides at which the network looks at the picture. Its map has half that size.
SIDES = (640,)


def learned_energy(pixels: Bytes) -> Floats:
    """The probability of a boundary at each of the RGB pixels, not thinned."""
    maps = []
    for side in SIDES:
        shape = tuple(
            CELL * max(1, round(n * side / max(pixels.shape[:2]) / CELL)) for n in pixels.shape[:2]
        )
        maps.append(resized(run_network(resized(pixels, shape))[BOUNDARY], pixels.shape))
    return sigmoid(np.mean(maps, axis=0))
