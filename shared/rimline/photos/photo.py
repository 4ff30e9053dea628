"""Decoding a photo at the size that the work needs."""

import math
import os
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from PIL import Image

from rimline.arrays import Array, Bytes
from rimline.errors import ImageError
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


@dataclass(frozen=True, eq=False)
class Photo:
    """RGB `pixels` of shape (h, w, 3), and the size of the upright, full-size image.

    The pixels may be fewer than `width` × `height`, but they cover exactly the same field.
    """

    pixels: Bytes
    width: int
    height: int
    detail: Bytes | None = None
    """The same field in more pixels."""

    @property
    def finest(self) -> Bytes:
        return self.pixels if self.detail is None else self.detail


class Reduction(NamedTuple):
    size: int
    """The long side that is wanted."""
    headroom: float = 1.5
    """Coarse, fast reductions stop at this multiple of the size. A filter does the rest."""
    mild: float = 1.55
    """Up to this factor, plain interpolation does instead, and is several times faster."""
    step: int = 1
    """The short side is a multiple of this. An even one can be halved ten times faster."""

    def fitted(self, full: tuple[float, float]) -> tuple[int, int]:
        steps = max(1, round(min(full) * self.size / max(full) / self.step))
        short = min(steps * self.step, self.size)
        return (self.size, short) if full[0] > full[1] else (short, self.size)


def read_photo(
    source: ImageLike, size: int | None = None, *, large: int | None = None, detail: int = 0
) -> Photo:
    """Decode a path, a file's bytes, an array (grey or RGB, with or without alpha) or a PIL image.

    A long side above `size` is reduced to it. One that reaches `large` is reduced to that instead,
    by faster means that keep the edges in place but may alias fine texture. Where a long side of
    up to `detail` would show more, the photo has that too, with no change to its `pixels`.
    Raises `ImageError`.
    """

    def reductions(full: tuple[int, ...]) -> list[Reduction]:
        side, fast = max(full), partial(Reduction, headroom=1, mild=2, step=2)
        main = fast(large) if large and side >= large else Reduction(size or side)
        return [main, fast(finer)] if (finer := min(detail, side)) > main.size else [main]

    if isinstance(source, np.ndarray):
        if source.ndim > 1:
            check_size(source.shape[1], source.shape[0])
        image = from_samples(source)
        return _finish(image, 1, reductions(image.size))
    if isinstance(source, Image.Image):
        with decoding():
            check_size(*source.size)
            _load(source)
            return _finish(source, orientation(source), reductions(source.size))
    if not isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
        raise TypeError(f"an image is a path, bytes, an array or a PIL image, not {type(source)}")
    with open_image(source) as file:
        return _decode(file, reductions((file.header.width, file.header.height)))


def upright(image: Image.Image, turn: int) -> Image.Image:
    """The image with an EXIF orientation applied."""
    return image.transpose(TURNS[turn]) if turn in TURNS else image


def _load(image: Image.Image) -> None:
    try:
        image.load()
    except (AssertionError, ValueError) as error:
        if getattr(image, "fp", None):
            raise
        raise ImageError("the PIL image is closed: pass it while it is open") from error


def _decode(file: OpenFile, wanted: list[Reduction]) -> Photo:
    if deep := read_deep(file):
        return _finish(from_samples(deep[0]), deep[1], wanted)
    image, (to, *finer) = file.image, wanted
    assert image is not None
    if image.format in ("JPEG", "MPO") and max(image.size) >= 2 * to.headroom * to.size:
        photo = _decode_reduced(image, to)
        if not finer:
            return photo
        again = Image.open(file.stream, formats=["JPEG"])  # An open JPEG decodes at one size only.
        return replace(photo, detail=_decode_reduced(again, finer[0]).pixels)
    image.load()
    return _finish(image, orientation(image), wanted)


def _decode_reduced(image: Image.Image, to: Reduction) -> Photo:
    """Let libjpeg skip the fine DCT coefficients, which gives 1/2, 1/4 or 1/8 of the size."""
    width, height = image.size
    drafted = image.draft(None, Reduction(math.ceil(to.headroom * to.size)).fitted(image.size))
    # The last row and column may be only partly inside the photo: the draft's box leaves that out.
    field = drafted[1][2:] if drafted else image.size
    small = _reduced(opaque(image), field, to)
    turn = orientation(image)
    if turn in TRANSPOSED:
        width, height = height, width
    if turn in TURNS:
        small = _pixels(upright(Image.fromarray(small), turn))
    return Photo(small, width, height)


def _finish(image: Image.Image, turn: int, wanted: list[Reduction]) -> Photo:
    # Turning comes before reducing, so that all eight orientations give the very same pixels.
    image = opaque(image)
    image = upright(image, turn)
    pixels, *detail = (
        _pixels(image) if max(image.size) <= to.size else _reduced(image, image.size, to)
        for to in wanted
    )
    return Photo(pixels, image.width, image.height, *detail)


def _reduced(image: Image.Image, field: tuple[float, float], to: Reduction) -> Bytes:
    """The top left `field` of an image, at the wanted size."""
    fitted = to.fitted(field)
    if max(field) > to.mild * to.size:
        gap = 2 * to.headroom
        return _pixels(image.resize(fitted, Image.Resampling.HAMMING, (0, 0, *field), gap))
    import cv2  # The API and the client read only headers, and should not load it.

    pixels = cv2.resize(_pixels(image), None, fx=fitted[0] / field[0], fy=fitted[1] / field[1])
    return np.ascontiguousarray(pixels[: fitted[1], : fitted[0]], np.uint8)


def _pixels(image: Image.Image) -> Bytes:
    # In bands, since Pillow hands over a whole image by way of two more copies.
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    for top in range(0, image.height, BAND_ROWS):
        band = image.crop((0, top, image.width, min(top + BAND_ROWS, image.height)))
        pixels[top : top + BAND_ROWS] = np.atleast_3d(np.asarray(band))
    return pixels
