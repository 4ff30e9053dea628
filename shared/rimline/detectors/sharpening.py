"""Enlarging the figure map beyond the network's resolution, along the photo's own edges."""

import cv2
import numpy as np

from rimline.arrays import Array, Bytes, Floats
from rimline.planes import resized

WINDOW = 5
"""Pixels of the small map. An outline moves by less than half of this."""
FLAT = 8.0**2
"""The colour variance below which a window has no edge to follow."""


def sharpened(figure: Floats, pixels: Bytes) -> Floats:
    """A figure map at the size of `pixels`, by a guided filter (He, Sun and Tang 2010).

    In each window of the small map the figure is fitted as a linear function of colour, taking
    the window's colours to lie on one line. The functions are then applied to the full pixels.
    """

    def mean(plane: Array) -> Array:
        return cv2.blur(plane, (WINDOW, WINDOW))

    shape, level = pixels.shape[:2], mean(figure)
    channels = cv2.split(resized(pixels, figure.shape).astype(np.float32))
    centres = [mean(channel) for channel in channels]
    variance = np.sum([mean(c * c) - m * m for c, m in zip(channels, centres, strict=True)], axis=0)
    detail = np.zeros(shape, np.float32)
    for index, (channel, centre) in enumerate(zip(channels, centres, strict=True)):
        slope = mean((mean(channel * figure) - centre * level) / (variance + FLAT))
        detail += resized(slope, shape) * (pixels[..., index] - resized(mean(channel), shape))
    fitted = resized(mean(level), shape) + detail
    # Where the colours are flat, the filter would only blur: keep the map as it is there.
    trust = resized(variance / (variance + FLAT), shape)
    smooth = resized(figure, shape)
    blend = (smooth + trust * (fitted - smooth)).clip(0, 1)
    # Steepen the step, so that it spans as many pixels as it does in the small map.
    gain = shape[0] / figure.shape[0]
    steep: Floats = blend**gain / (blend**gain + (1 - blend) ** gain)
    return steep
