"""Files of more than 8 bits a sample, where Pillow would keep the top byte or refuse them."""

import numpy as np
from PIL import ExifTags, ImageFile

from rimline.arrays import Array
from rimline.errors import ImageError
from rimline.photos.files import OpenFile, orientation

UNUSUAL = "the image is truncated, damaged or of an unusual kind; save it as PNG"
WHITE_IS_ZERO, BLACK_IS_ZERO, RGB = 0, 1, 2
SEPARATE_PLANES = 2
PREMULTIPLIED, UNASSOCIATED = 1, 2


def read_deep(file: OpenFile) -> tuple[Array, int] | None:
    """The file's numbers and the EXIF orientation still to apply, or None if Pillow will do."""
    image = file.image
    if image is None or (image.format == "TIFF" and _is_deep_tiff(image)):
        return _read_tiff(file)
    if image.format in ("PNG", "PPM") and image.mode in ("RGB", "RGBA") and _is_deep(image):
        return _read_with_opencv(file), orientation(image)
    return None


def _is_deep(image: ImageFile.ImageFile) -> bool:
    layout = image.tile[0].args
    return ";16" in layout if isinstance(layout, str) else bool(layout and layout[-1] > 255)


def _is_deep_tiff(image: ImageFile.ImageFile) -> bool:
    bits = np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 8))
    return bits >= 16 and image.mode != "CMYK"


def _read_tiff(file: OpenFile) -> tuple[Array, int] | None:
    from tifffile import TIFF, TiffFile

    file.stream.seek(0)
    with TiffFile(file.stream) as tiff:
        page = tiff.pages.first
        colours = 3 if page.photometric == RGB else 1
        if page.photometric > RGB or page.samplesperpixel > 4 or page.imagedepth > 1:
            raise ImageError("the TIFF is neither grey nor RGB; save the bands to use as RGB")
        if page.compression in TIFF.DECOMPRESSORS and page.predictor in TIFF.UNPREDICTORS:
            planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
            samples = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, 2)
            turn = int(page.tags.valueof("Orientation", 1))
        elif page.planarconfig != SEPARATE_PLANES or page.samplesperpixel == 1:
            samples, turn = np.atleast_3d(_read_with_opencv(file)), 1  # Such as LZW.
        elif file.image:  # OpenCV would scramble the planes.
            return None
        else:
            raise ImageError(UNUSUAL)
    # A band that is not declared as alpha, such as infrared, is left out.
    extra = page.extrasamples[0] if page.extrasamples else None
    samples = samples[..., : colours + (extra in (PREMULTIPLIED, UNASSOCIATED))]
    if extra == PREMULTIPLIED:
        cover = samples[..., colours:] / np.float32(samples[..., colours:].max() or 1)
        straight = samples[..., :colours] / np.maximum(cover, np.float32(1e-6))
        samples[..., :colours] = straight.clip(max=samples.max())
    if page.photometric == WHITE_IS_ZERO:
        samples[..., 0] = ~samples[..., 0] if samples.dtype.kind in "bu" else -samples[..., 0]
    return samples, turn


def _read_with_opencv(file: OpenFile) -> Array:
    """Grey, RGB or RGBA. It turns a TIFF upright, and nothing else."""
    import cv2

    file.stream.seek(0)
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        samples = cv2.imdecode(np.frombuffer(file.stream.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    finally:
        cv2.utils.logging.setLogLevel(level)
    if samples is None:
        raise ImageError(UNUSUAL)
    if samples.ndim == 3 and samples.shape[2] >= 3:
        samples[..., [0, 2]] = samples[..., [2, 0]]
    return samples
