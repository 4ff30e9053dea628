"""The random changes that make many views of one training picture."""

import cv2
import numpy as np

from training.samples import Array, Sample

PATCH = 16
"""Pixels of a view to one of the teacher's features."""
LUMINANCE = np.array([[0.299, 0.587, 0.114]])


def warp(
    sample: Sample, size: int, centre: Array, span: Array, angle: float, rng: np.random.Generator
) -> Sample:
    """Resample a turned window, `span` pixels wide and high, and mirror it half the time."""
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * (span / size * (rng.choice((-1, 1)), 1))

    def window(plane: Array, side: int, way: int = cv2.INTER_LINEAR) -> Array:
        density = plane.shape[1::-1] / sample.extent
        steps = linear * density[:, None] * (size / side)
        corner = centre * density - 0.5 - steps @ np.full(2, side / 2 - 0.5)
        matrix, flags = np.column_stack([steps, corner]), way | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(plane, matrix, (side, side), None, flags, cv2.BORDER_REFLECT)

    features = window(sample.features.astype(np.float32), size // PATCH)
    label = window(sample.label, size, cv2.INTER_NEAREST if sample.numbered else cv2.INTER_LINEAR)
    return Sample(window(sample.image, size), label, features, sample.numbered)


def anywhere(
    sample: Sample, size: int, span: Array, angle: float, rng: np.random.Generator
) -> Sample:
    centre = sample.extent / 2 + rng.uniform(-0.5, 0.5, 2) * np.abs(sample.extent - span)
    return warp(sample, size, centre, span, angle, rng)


def whole_view(sample: Sample, size: int, zoom: float, rng: np.random.Generator) -> Sample:
    span = sample.extent * zoom * rng.uniform(0.87, 1.03, 2)
    return anywhere(sample, size, span, rng.normal(0, 0.12) * (rng.random() < 0.4), rng)


def close_view(sample: Sample, size: int, rng: np.random.Generator) -> Sample:
    """The objects with a margin round them, as in the second look at a photo."""
    corner, box = np.reshape(cv2.boundingRect(sample.label), (2, 2))
    margins = rng.uniform(0, 0.2, (2, 2)) * box + rng.uniform(0.02, 0.1, (2, 2)) * sample.extent
    low, high = (corner - margins[0]).clip(0), np.minimum(corner + box + margins[1], sample.extent)
    return warp(sample, size, (low + high) / 2, high - low, 0, rng)


def recoloured(image: Array, rng: np.random.Generator) -> Array:
    saturation = 0.0 if rng.random() < 0.05 else rng.uniform(0.6, 1.4)
    mix = saturation * np.eye(3) + (1 - saturation) * LUMINANCE
    contrast = rng.uniform(0.7, 1.25)
    gains = contrast * rng.uniform(0.92, 1.08, (3, 1))
    offset = np.full(3, 118 * (1 - contrast) + rng.uniform(-25, 25))
    return cv2.transform(image, np.column_stack([gains * mix, offset]))


def redeveloped(image: Array, rng: np.random.Generator) -> Array:
    """As from another camera: other tone curves, sharper edges and grain.

    Compression has smoothed the training pictures. A network that knows only those takes the fine
    texture of a real photo for something else.
    """
    powers = np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.08, 3))
    curves = 255 * np.linspace(0, 1, 256)[:, None, None] ** powers
    image = cv2.LUT(image, curves.round().astype(np.uint8))
    if rng.random() < 0.5:
        amount, soft = rng.uniform(-0.4, 1.2), cv2.GaussianBlur(image, (5, 5), rng.uniform(0.6, 1))
        image = cv2.addWeighted(image, 1 + amount, soft, -amount, 0)
    if rng.random() < 0.5:
        grain = rng.standard_normal(image.shape[:2], np.float32) * np.float32(rng.uniform(1, 7))
        image = cv2.add(image, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
    return image
