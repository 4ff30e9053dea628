"""From any bit depth, colour mode and transparency to opaque 8-bit pixels."""

import numpy as np
from PIL import Image, ImageStat

from rimline.arrays import Array, Bytes
from rimline.errors import ImageError

DEEP_MODES = ("I", "F", "I;16", "I;16B", "I;16L", "I;16N")
FULL_SCALES = (1, 255, 4095, 65535)
"""The values that commonly stand for white."""
WIDENED = (1, 255 * 256, 255 * 257)
"""What white becomes when an 8-bit picture is widened."""
FEWEST_LEVELS = 16
OUTLIERS = 0.001
"""The share of pixels at either end of the range that may be dead or hot."""
BULK, MIDTONE, HIGHLIGHT = 0.8, 0.1, 32
"""In a photo of 0 to 1: the least share in that range, the least median, and the most above it."""
SAMPLE_SIDE = 512
BAND_ROWS = 256
LIGHT = 208
"""Content lighter than this on average would vanish on white, so it is put on black."""


def opaque(image: Image.Image) -> Image.Image:
    """The image in mode RGB or L, with a plain backdrop behind its transparent pixels."""
    if image.mode in DEEP_MODES:
        samples = np.asarray(image)
        if (key := image.info.get("transparency")) is not None:
            samples = np.dstack([samples, np.where(samples == key, 0, 65535).astype(samples.dtype)])
        image = from_samples(samples)
    if not image.has_transparency_data:
        return image if image.mode in ("RGB", "L") else image.convert("RGB")
    if image.mode != "RGBA":
        image = image.convert("RGBA")
    alpha = image.getchannel("A")
    light = ImageStat.Stat(image.convert("L"), alpha).mean[0] > LIGHT
    flat = Image.new("RGB", image.size, "black" if light else "white")
    flat.paste(image, mask=alpha)
    return flat


def from_samples(samples: Array) -> Image.Image:
    """An 8-bit image from numbers of any type: grey or RGB, each with or without alpha."""
    if samples.ndim == 2:
        samples = samples[..., None]
    if samples.ndim != 3 or not 1 <= samples.shape[2] <= 4 or samples.dtype.kind not in "buif":
        raise ImageError(
            "an image array holds numbers in the shape (height, width) or (height, width, 1 to 4), "
            f"not {samples.dtype} in {samples.shape}"
        )
    if samples.dtype != np.uint8:
        samples = _eight_bit(samples)
    return Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples)


def _eight_bit(samples: Array) -> Bytes:
    colours = 1 if samples.shape[2] < 3 else 3
    sample = samples[:: 1 + len(samples) // SAMPLE_SIDE, :: 1 + samples.shape[1] // SAMPLE_SIDE]
    visible = sample[(sample[..., colours:] > 0).all(axis=2)][:, :colours].astype(np.float64)
    is_unit_photo = samples.dtype.kind == "f" and _is_unit_photo(visible)
    black, white = (0, 1) if is_unit_photo else _black_and_white(visible)
    result = np.empty(samples.shape, np.uint8)
    map_range(samples[..., :colours], black, white, result[..., :colours])
    if (alpha := samples[..., colours:]).size:
        map_range(alpha, 0, full_scale(np.nanmax(alpha)), result[..., colours:])
    return result


def _black_and_white(values: Array) -> tuple[float, float]:
    """The values to show as 0 and 255.

    A picture that fills its nominal range, or was made from an 8-bit one, keeps its tones. Any
    other is stretched over the range that it uses, leaving out stray pixels far beyond it.
    """
    values = values[np.isfinite(values)]
    if not values.size:
        return 0, 1
    low, high = np.quantile(values, (OUTLIERS, 1 - OUTLIERS))
    if (spread := high - low) > 0:
        values = values[(low - spread <= values) & (values <= high + spread)]
    darkest, lightest = values.min(), values.max()
    full = full_scale(lightest)
    if darkest >= 0:
        for white in WIDENED:
            levels = values * (255 / white)
            whole = np.abs(levels - np.rint(levels)).max() < 1e-3
            if whole and lightest <= white and np.ptp(levels) >= FEWEST_LEVELS:
                return 0, white
        if spread >= full / 2:
            return 0, full
    return (darkest, lightest) if darkest < lightest else (0, full)


def _is_unit_photo(pixels: Array) -> bool:
    """Whether 0 to 1 holds a picture, with highlights above it, and no blank or noisy ground.

    `pixels` has a row for each, in reading order.
    """
    pixels = pixels[np.isfinite(pixels).all(axis=1)]
    shown = pixels.clip(0, 1)
    if len(pixels) < 2 or (shown == pixels).mean() < BULK or not (shown % 1).any():
        return False
    low, middle, high = np.quantile(pixels, (OUTLIERS, 1 / 2, 1 - OUTLIERS))
    smooth = np.abs(np.diff(shown, axis=0)).mean() < shown.std() / 2
    return bool(smooth and middle >= MIDTONE and low + 1 / 2 <= high <= HIGHLIGHT)


def full_scale(lightest: float) -> float:
    return next((scale for scale in FULL_SCALES if lightest <= scale), float(lightest))


def map_range(samples: Array, black: float, white: float, out: Bytes) -> None:
    # In bands, since a floating-point copy of a large photo would take gigabytes.
    for top in range(0, len(samples), BAND_ROWS):
        band = samples[top : top + BAND_ROWS].astype(np.float64).clip(black, white)
        out[top : top + BAND_ROWS] = np.nan_to_num((band - black) * (255 / (white - black)) + 0.5)
