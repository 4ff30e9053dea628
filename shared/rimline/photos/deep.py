"""Colour files of more than 8 bits, which Pillow would cut to their top byte or refuse."""

import numpy as np
from PIL import ExifTags, Image

from rimline.arrays import Array
from rimline.errors import ImageError
from rimline.photos.files import ImageFile

SEPARATE_PLANES = 2
PREMULTIPLIED = (1,)


def is_deep_colour(image: Image.Image) -> bool:
    """Whether an image that is not yet loaded has more bits than its mode holds."""
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format == "TIFF":
        return bool(np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 8)) > 8)
    if image.format in ("PNG", "PPM"):
        arguments = getattr(image, "tile")[0].args  # noqa: B009
        return ";16" in arguments if isinstance(arguments, str) else int(arguments[-1]) > 255
    return False


def read_samples(file: ImageFile) -> Array:
    """The file's numbers at full depth, as grey, RGB or RGBA. A TIFF comes out upright."""
    import cv2

    file.stream.seek(0)
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        samples = cv2.imdecode(np.frombuffer(file.stream.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    finally:
        cv2.utils.logging.setLogLevel(level)
    if samples is None:
        raise ImageError("the image is truncated, damaged or of an unusual kind; save it as PNG")
    if samples.ndim == 3 and samples.shape[2] >= 3:
        samples[..., [0, 2]] = samples[..., [2, 0]]
    return samples
