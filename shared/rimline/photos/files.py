"""Opening image files by their content, and refusing bad ones before they are decoded."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from rimline.errors import ImageError

MAX_PIXELS = 128_000_000
# Pillow reads many more, some through outside programs. The common ones come first, because
# naming a rare one loads every plugin.
FORMATS = ("JPEG", "PNG", "GIF", "BMP", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000")
TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
UNUSUAL = "the image is truncated, damaged or of an unusual kind; save it as PNG"
TRANSPOSED = (5, 6, 7, 8)
"""The EXIF orientations that swap width and height."""

FileLike = str | os.PathLike[str] | bytes | bytearray | memoryview


@dataclass(frozen=True)
class Header:
    """What a file says about itself. The size is as stored, before any EXIF rotation."""

    media_type: str
    width: int
    height: int


@dataclass(frozen=True)
class OpenFile:
    """An open file whose pixels have not been read."""

    header: Header
    stream: IO[bytes]
    image: ImageFile.ImageFile | None
    """None for the kinds of TIFF that Pillow has no mode for, such as floating-point colour."""


def read_header(source: FileLike) -> Header:
    """Check, without decoding it, that a file is an image within the pixel limit."""
    with open_image(source) as file:
        return file.header


@contextmanager
def open_image(source: FileLike) -> Iterator[OpenFile]:
    """Open a path or a file's bytes. Whatever fails while it is open becomes an `ImageError`."""
    with decoding(), _stream(source) as stream:
        file = _identify(stream)
        check_size(file.header.width, file.header.height)
        yield file


@contextmanager
def decoding() -> Iterator[None]:
    """Turn a decoder's failures into `ImageError`, and drop its remarks on damaged metadata."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.")
        try:
            yield
        except ImageError:
            raise
        except Image.DecompressionBombError as error:
            raise ImageError(_too_large("the image")) from error
        except MemoryError as error:
            raise ImageError("not enough memory to decode the image") from error
        except Exception as error:  # Decoders raise nearly every built-in type on damaged files.
            if isinstance(error, OSError) and error.strerror:
                raise ImageError(f"cannot read the file: {error.strerror}") from error
            cause = " ".join(str(error).split()) or type(error).__name__
            if cause.startswith("decoder error"):  # All that Pillow says of a codec that it lacks.
                raise ImageError(UNUSUAL) from error
            detail = "its data ends too soon" if "truncated" in cause.lower() else cause
            raise ImageError(f"the image is truncated or damaged: {detail}") from error


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ImageError(_too_large(f"{width}×{height}"))
    if width * height == 0:
        raise ImageError("the image has no pixels")


def orientation(image: Image.Image) -> int:
    """The EXIF orientation that is still to be applied to a loaded image, from 1 to 8."""
    try:
        value = image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # Viewers show a photo with damaged EXIF data as it is stored.
        return 1
    return value if isinstance(value, int) and 1 <= value <= 8 else 1


def _too_large(what: str) -> str:
    return f"{what} is over the limit of {MAX_PIXELS // 10**6} megapixels; scale it down"


def _stream(source: FileLike) -> IO[bytes]:
    if isinstance(source, str | os.PathLike):
        return Path(source).open("rb")
    return io.BytesIO(source)


def _identify(stream: IO[bytes]) -> OpenFile:
    start = stream.read(16)
    if not start:
        raise ImageError("the file is empty")
    formats: tuple[str, ...] = FORMATS
    if start[4:8] == b"ftyp":
        import pi_heif

        pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
        formats = ("AVIF", "HEIF")
    try:
        image = Image.open(stream, formats=formats)
    except UnidentifiedImageError:
        if start.startswith(TIFF_MAGIC):
            return OpenFile(_tiff_header(stream, start), stream, None)
        raise ImageError(
            "not an image, or its header is damaged; "
            "use JPEG, PNG, TIFF, WebP, AVIF, HEIC, JPEG 2000, BMP, GIF or PNM"
        ) from None
    media_type = "image/jpeg" if image.format == "MPO" else image.get_format_mimetype()
    return OpenFile(Header(media_type or "application/octet-stream", *image.size), stream, image)


def _tiff_header(stream: IO[bytes], start: bytes) -> Header:
    from PIL.TiffImagePlugin import IMAGELENGTH, IMAGEWIDTH, ImageFileDirectory_v2

    tags = ImageFileDirectory_v2(start if b"+" in start[2:4] else start[:8])
    stream.seek(tags.next)
    tags.load(stream)
    if IMAGEWIDTH not in tags or IMAGELENGTH not in tags:
        raise ImageError("the image is truncated or damaged: its TIFF directory is missing")
    return Header("image/tiff", tags[IMAGEWIDTH], tags[IMAGELENGTH])
