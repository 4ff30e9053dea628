"""Decoding a photo at the size that the work needs."""

import math
import os
from dataclasses import dataclass

import numpy as np
from PIL import Image

from rimline.arrays import Array, Bytes
from rimline.photos.deep import read_deep
from rimline.photos.files import (
    TRANSPOSED,
    FileLike,
    OpenFile,
    check_size,
    decoding,
    open_image,
    orientation,
)
from rimline.photos.tones import BAND_ROWS, from_samples, opaque

ImageLike = FileLike | Array | Image.Image

TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
HEADROOM = 1.5
"""Coarse, fast reductions stop at this multiple of the wanted size. A filter does the rest."""
MILD = 1.55
"""Up to this reduction, plain interpolation skips no pixel, and is several times faster."""


@dataclass(frozen=True, eq=False)
class Photo:
    """RGB `pixels` of shape (h, w, 3), and the size of the upright, full-size image.

    The pixels may be fewer than `width` × `height`, but they cover exactly the same field.
    """

    pixels: Bytes
    width: int
    height: int


def read_photo(source: ImageLike, size: int | None = None) -> Photo:
    """Decode a path, a file's bytes, an array (grey or RGB, with or without alpha) or a PIL image.

    A long side above `size` is reduced to it. Raises `ImageError`.
    """
    if isinstance(source, np.ndarray):
        if source.ndim > 1:
            check_size(source.shape[1], source.shape[0])
        return _finish(from_samples(source), 1, size)
    if isinstance(source, Image.Image):
        with decoding():
            check_size(*source.size)
            source.load()
            return _finish(source, orientation(source), size)
    if not isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
        raise TypeError(f"an image is a path, bytes, an array or a PIL image, not {type(source)}")
    with open_image(source) as file:
        return _decode(file, size)


def _decode(file: OpenFile, size: int | None) -> Photo:
    if deep := read_deep(file):
        return _finish(from_samples(deep[0]), deep[1], size)
    image = file.image
    assert image is not None
    if size and image.format in ("JPEG", "MPO") and max(image.size) >= 2 * HEADROOM * size:
        return _decode_reduced(image, size)
    image.load()
    return _finish(image, orientation(image), size)


def _decode_reduced(image: Image.Image, size: int) -> Photo:
    """Let libjpeg skip the fine DCT coefficients, which gives 1/2, 1/4 or 1/8 of the size."""
    width, height = image.size
    drafted = image.draft(None, _fitted(image.size, math.ceil(HEADROOM * size)))
    # The last row and column may be only partly inside the photo: the draft's box leaves that out.
    box = drafted[1] if drafted else None
    small = opaque(image).resize(_fitted((width, height), size), Image.Resampling.HAMMING, box)
    turn = orientation(image)
    if turn in TRANSPOSED:
        width, height = height, width
    return Photo(_finish(small, turn, None).pixels, width, height)


def _finish(image: Image.Image, turn: int, size: int | None) -> Photo:
    # Turning comes before reducing, so that all eight orientations give the very same pixels.
    image = opaque(image)
    if turn in TURNS:
        image = image.transpose(TURNS[turn])
    width, height = image.size
    if size and max(image.size) > size:
        fitted = _fitted(image.size, size)
        if max(image.size) <= MILD * size:
            import cv2  # The API and the client read only headers, and should not load it.

            return Photo(np.asarray(cv2.resize(_pixels(image), fitted), np.uint8), width, height)
        image = image.resize(fitted, Image.Resampling.HAMMING, reducing_gap=2 * HEADROOM)
    return Photo(_pixels(image), width, height)


def _pixels(image: Image.Image) -> Bytes:
    # In bands, since Pillow hands over a whole image by way of two more copies.
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    for top in range(0, image.height, BAND_ROWS):
        band = image.crop((0, top, image.width, min(top + BAND_ROWS, image.height)))
        pixels[top : top + BAND_ROWS] = np.atleast_3d(np.asarray(band))
    return pixels


def _fitted(full: tuple[int, int], size: int) -> tuple[int, int]:
    width, height = (max(1, round(side * size / max(full))) for side in full)
    return width, height
