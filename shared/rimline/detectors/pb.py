"""Martin, Fowlkes and Malik's Pb: brightness, colour and texture gradients, combined.

Their discs are a share of the image's diagonal. Here the discs keep their size in pixels and the
image is resampled, which is the same thing at a bounded cost.
"""

import cv2
import numpy as np

from rimline.arrays import Bytes, Floats
from rimline.detectors.half_discs import histogram_gradient, smooth_across
from rimline.detectors.oriented import resized_stack
from rimline.detectors.textons import TEXTONS, texton_map
from rimline.model import Model
from rimline.planes import bounded, resized, sigmoid

FINE_SIDE, COARSE_SIDE = 481, 241
# 0.01 of a 3:2 photo's diagonal at the fine size, and 0.02 at the coarse one.
RADIUS = 5.8
# A histogram of 64 textons needs more pixels than one of smoothed values.
TEXTURE_RADIUS = 7.9
SMOOTHING = 3.5
BINS = 32
BRIGHTNESS_SPREAD, COLOUR_SPREAD = 6, 3
CHROMA_RANGE = 64


def lab_planes(pixels: Bytes) -> Floats:
    """CIE L, a and b, shaped (3, height, width), each brought to about 0 to 1."""
    lab = cv2.cvtColor(pixels.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    scale = np.array([100, 2 * CHROMA_RANGE, 2 * CHROMA_RANGE], np.float32)[:, None, None]
    planes = np.ascontiguousarray(lab.transpose(2, 0, 1)) / scale
    planes[1:] += 0.5 + 0.5 / BINS  # Grey lies in the middle of a bin, not between two.
    return np.asarray(planes)


def value_gradient(plane: Floats, radius: float, spread: int) -> Floats:
    labels = np.clip(plane * BINS, 0, BINS - 1).astype(np.uint8)
    return histogram_gradient(labels, BINS, radius, spread)


def brightness_gradient(pixels: Bytes) -> Floats:
    """At the pixels' own size, which is at most `FINE_SIDE`."""
    zoom = max(*pixels.shape[:2], COARSE_SIDE) / FINE_SIDE
    lightness = lab_planes(pixels)[0]
    return smooth_across(
        value_gradient(lightness, zoom * RADIUS, BRIGHTNESS_SPREAD), zoom * SMOOTHING
    )


def wide_gradients(pixels: Bytes, textons: Floats) -> list[Floats]:
    """The gradients of a, b and texture at the coarse size, not yet smoothed."""
    lightness, *chroma = lab_planes(resized(pixels, bounded(pixels.shape, COARSE_SIDE)))
    colour = [value_gradient(plane, RADIUS, COLOUR_SPREAD) for plane in chroma]
    return [*colour, histogram_gradient(texton_map(lightness, textons), TEXTONS, TEXTURE_RADIUS)]


def oriented_pb(pixels: Bytes, model: Model) -> Floats:
    """The log odds of a boundary, shaped (8, height, width) with a long side up to `FINE_SIDE`."""
    pixels = resized(pixels, bounded(pixels.shape, FINE_SIDE))
    bias, brightness, *weights = model["pb/weights"]
    gradients = wide_gradients(pixels, model["pb/textons"])
    # Smoothing is linear, so it is done once, on the weighted sum.
    wide = smooth_across(np.tensordot(weights, gradients, 1), SMOOTHING)
    fine = brightness * brightness_gradient(pixels)
    return np.asarray(bias + fine + resized_stack(wide, pixels.shape))


def pb_energy(pixels: Bytes, model: Model) -> Floats:
    """The probability of a boundary at each of the RGB pixels, not thinned."""
    return resized(sigmoid(oriented_pb(pixels, model).max(axis=0)), pixels.shape)
