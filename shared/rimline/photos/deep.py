"""Files of more than 8 bits a sample, where Pillow would keep the top byte or refuse them."""

import logging
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
from PIL import ExifTags, ImageFile

from rimline.arrays import Array
from rimline.errors import ImageError
from rimline.photos.files import UNUSUAL, OpenFile, orientation

if TYPE_CHECKING:
    from tifffile import TiffPage

WHITE_IS_ZERO, BLACK_IS_ZERO, RGB = 0, 1, 2
SEPARATE_PLANES = SIGNED = 2
PREMULTIPLIED, UNASSOCIATED = 1, 2

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # Its remarks on odd tags.


def read_deep(file: OpenFile) -> tuple[Array, int] | None:
    """The file's numbers and the EXIF orientation still to apply, or None if Pillow will do."""
    image = file.image
    if image is None or (image.format == "TIFF" and _is_deep_tiff(image)):
        return _read_tiff(file)
    if image.format in ("PNG", "PPM") and image.mode in ("RGB", "RGBA") and _is_deep(image):
        if (samples := _read_with_opencv(file)) is None:
            raise ImageError(UNUSUAL)
        return samples, orientation(image)
    return None


def _is_deep(image: ImageFile.ImageFile) -> bool:
    """By the decoder's arguments: a raw mode, and perhaps PNG's interlacing or PNM's white."""
    given = image.tile[0].args
    layout = given if isinstance(given, tuple) else (given,)
    return any(";16" in str(item) or (isinstance(item, int) and item > 255) for item in layout)


def _is_deep_tiff(image: ImageFile.ImageFile) -> bool:
    tags = image.getexif()
    bits = np.max(tags.get(ExifTags.Base.BitsPerSample, 8))
    signed = np.max(tags.get(ExifTags.Base.SampleFormat, 1)) == SIGNED
    return (bits >= 16 or signed) and image.mode != "CMYK"


def _read_tiff(file: OpenFile) -> tuple[Array, int] | None:
    from tifffile import TiffFile

    file.stream.seek(0)
    with TiffFile(file.stream) as tiff:
        page = tiff.pages.first
        colours = 3 if page.photometric == RGB else 1
        if page.photometric > RGB or page.samplesperpixel > 4 or page.imagedepth > 1:
            raise ImageError("the TIFF is neither grey nor RGB; save the bands to use as RGB")
        if (found := _tiff_samples(page, file)) is None:
            if file.image and page.dtype != np.int8:  # Pillow would drop the sign.
                return None
            raise ImageError(UNUSUAL)
        samples, turn = found
        blank = page.tags.valueof("GDAL_NODATA")  # `page.nodata` refuses the least float32.
    # A band that is not declared as alpha, such as infrared, is left out.
    extra = page.extrasamples[0] if page.extrasamples else None
    samples = samples[..., : colours + (extra in (PREMULTIPLIED, UNASSOCIATED))]
    with suppress(TypeError, ValueError):
        _darken(samples[..., :colours], float(blank))
    if extra == PREMULTIPLIED:
        cover = samples[..., colours:] / np.float32(samples[..., colours:].max() or 1)
        straight = samples[..., :colours] / np.maximum(cover, np.float32(1e-6))
        samples[..., :colours] = straight.clip(max=samples.max())
    if page.photometric == WHITE_IS_ZERO:
        samples[..., 0] = ~samples[..., 0] if samples.dtype.kind in "bu" else -samples[..., 0]
    return samples, turn


def _tiff_samples(page: "TiffPage", file: OpenFile) -> tuple[Array, int] | None:
    from tifffile import TIFF

    if page.compression in TIFF.DECOMPRESSORS and page.predictor in TIFF.UNPREDICTORS:
        with suppress(ImportError, NotImplementedError):  # Zstandard, or 10 or 12 bits.
            planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
            samples = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, 2)
            return samples, int(page.tags.valueof("Orientation", 1))
    if page.planarconfig == SEPARATE_PLANES and page.samplesperpixel > 1:
        return None  # OpenCV would scramble the planes.
    found = _read_with_opencv(file)  # Such as LZW.
    return None if found is None else (np.atleast_3d(found), 1)


def _darken(samples: Array, blank: float) -> None:
    """Gives the pixels that hold no data the least real value, so that they stretch no range."""
    with np.errstate(over="ignore"):
        empty = (samples == blank).all(axis=2)
    if empty.any() and not empty.all():
        samples[empty] = np.nanmin(samples[~empty])


def _read_with_opencv(file: OpenFile) -> Array | None:
    """Grey, RGB or RGBA. It turns a TIFF upright, and nothing else."""
    import cv2

    file.stream.seek(0)
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        samples = cv2.imdecode(np.frombuffer(file.stream.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    finally:
        cv2.utils.logging.setLogLevel(level)
    if samples is not None and samples.ndim == 3 and samples.shape[2] >= 3:
        samples[..., [0, 2]] = samples[..., [2, 0]]
    return samples
