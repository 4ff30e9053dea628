"""The cue network: a figure map, an object-outline map and a general boundary map."""

from rimline.arrays import Bytes, Floats
from rimline.inference import infer
from rimline.model import NETWORK

FIGURE, OUTLINE, BOUNDARY = range(3)
CELL = 32


def run_network(pixels: Bytes) -> Floats:
    """Logits (3, h / 2, w / 2) for RGB pixels (h, w, 3) whose sides are multiples of 32."""
    return infer(NETWORK, {"pixels": pixels})
