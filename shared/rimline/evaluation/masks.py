"""The objects in a mask file, whichever way its maker marked them."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from rimline.arrays import Array, Bytes
from rimline.errors import ImageError
from rimline.evaluation.regions import Region
from rimline.evaluation.truth import MAX_REGIONS, Truth, TruthError
from rimline.photos.files import open_image, orientation
from rimline.photos.photo import upright

SMALLEST_PART = 0.1
"""A part with less than this share of the largest part's area is a speck, not an object."""
FLAT_SHARE = 0.5
"""Labels lie in flat patches. In a soft edge, fewer than this share of the pixels do."""
SMALL_LABELS = 32
VOID = 255
"""PASCAL VOC's label for the thin, undecided band around each object."""
VOID_WIDTH = 7
BACKGROUND_FRAME = 0.75
"""Even a close-up's object seldom holds this share of the frame."""
PHOTO_BITS, PHOTO_TURNS = 3.0, 0.05
"""A photo has many tones (their entropy, of 5 bits) and texture (the share of the pixels that are
a middle tone's peak or trough). A soft mask has only the first, and a JPEG mask only the second."""
PHOTO_SAMPLES = 128


def read_mask(content: Path | bytes, source: str) -> Truth:
    try:
        with open_image(content) as file:
            if (image := file.image) is None:
                raise ImageError("save the mask as an 8-bit or 16-bit PNG")
            image.load()
            lossy = image.format in ("JPEG", "MPO")
            labels = _labels(upright(image, orientation(image)), lossy)
    except ImageError as error:
        raise TruthError(f"{source}: {error}") from error
    height, width = labels.shape
    return Truth(source, width, height, _objects(labels, source))


def parts(patch: Array, left: int, top: int, width: int, height: int) -> list[Region]:
    """The connected parts of a mask at (left, top) in its image, holes filled, specks left out."""
    pixels = np.ascontiguousarray(patch, np.uint8)
    outlines, _ = cv2.findContours(pixels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    areas = [cv2.contourArea(outline) for outline in outlines]
    least, regions = SMALLEST_PART * max(areas, default=0), []
    for outline in (o for o, area in zip(outlines, areas, strict=True) if area >= least):
        x, y, across, down = cv2.boundingRect(outline)
        filled = np.zeros((down, across), np.uint8)
        cv2.drawContours(filled, [outline], 0, 1, cv2.FILLED, offset=(-x, -y))
        regions.append(Region.placed(filled, left + x, top + y, width, height))
    return regions


def _objects(labels: Array, source: str) -> list[Region]:
    height, width = labels.shape
    if labels.dtype == bool:
        return parts(labels, 0, 0, width, height)
    from scipy.ndimage import find_objects

    values = np.union1d(labels, [0])
    if len(values) > MAX_REGIONS:
        raise TruthError(f"{source}: {len(values)} different labels are too many for a mask")
    numbered = np.searchsorted(values, labels)
    return [
        part
        for number, (rows, columns) in enumerate(find_objects(numbered), 1)
        for part in parts(
            numbered[rows, columns] == number, columns.start, rows.start, width, height
        )
    ]


def _labels(image: Image.Image, lossy: bool) -> Array:
    """A boolean mask, or an array with 0 for the background and a number for each instance."""
    if image.mode == "P" and (indices := _palette_labels(image)) is not None:
        return indices
    if image.has_transparency_data:
        alpha = np.asarray(image.convert("RGBA").getchannel("A"))
        if alpha.min() < 128 <= alpha.max():
            return alpha > 127
    if image.mode in ("1", "L", "F") or image.mode.startswith("I"):
        grey = values = np.nan_to_num(np.asarray(image)).clip(0)
    else:
        red, green, blue = np.asarray(image.convert("RGB")).transpose(2, 0, 1)
        grey = values = np.maximum(np.maximum(red, green), blue)
        if (red != green).any() or (red != blue).any():
            values = red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue
            if values.min() > 0 and values.max() == 0xFFFFFF:  # Colours painted on white.
                grey = 255 - np.minimum(np.minimum(red, green), blue)
                values[grey == 0] = 0
    if 0 < (floor := grey.min()) < grey.max() / 2:  # A background that is not quite black.
        values, grey = np.where(grey == floor, 0, values), grey - floor
    if not lossy and _are_labels(values):
        return _without_void(values)
    if _is_photo(grey):
        raise ImageError("this looks like a photo; if it is a noisy mask, threshold it")
    return np.asarray(grey > _half_value(grey, lossy))


def _half_value(grey: Array, lossy: bool) -> float:
    peak = grey.max()
    if grey.dtype == np.uint8 and peak > 191:
        return 127
    if lossy and peak <= SMALL_LABELS:  # JPEG's ringing can double so low a value.
        peak = np.bincount(values := grey[grey > 0], values, 1).argmax()
    return float(peak / 2)


def _is_photo(grey: Array) -> bool:
    step = max(1, max(grey.shape) // PHOTO_SAMPLES)
    tones = grey[::step, ::step].astype(np.float64)
    tones /= tones.max() or 1
    slopes, inner = np.diff(tones), tones[:, 1:-1]
    turns = (slopes[:, 1:] * slopes[:, :-1] < 0) & (inner > 1 / 8) & (inner < 7 / 8)
    shares = np.unique(np.minimum(32 * tones, 31) // 1, return_counts=True)[1] / tones.size
    return bool(turns.sum() > PHOTO_TURNS * tones.size and -shares @ np.log2(shares) > PHOTO_BITS)


def _palette_labels(image: Image.Image) -> Array | None:
    """The indices, where they number instances rather than shades of one grey or soft colour."""
    indices: Bytes = np.asarray(image)
    used = np.flatnonzero(np.bincount(indices.ravel()))
    colours = np.resize(image.getpalette() or [0], (256, 3))[used]
    if (colours == colours[:, :1]).all() and len(np.unique(colours)) > 1:
        return None
    if used[0] != 0 or ((colours[1:] == 0).all(axis=1).any() and colours[0].any()):
        return None
    # A quantizer numbers the colours in any order, so a solid colour at 0 may be an object's.
    darkest = used[colours.max(axis=1).argmin()]
    frame = np.concatenate([*indices[[0, -1]], *indices[:, [0, -1]].T])
    blank = image.has_transparency_data or (colours[0] == 255).all()
    if not blank and (frame == darkest).mean() > BACKGROUND_FRAME:
        indices = indices ^ np.uint8(darkest)
    if len(used) <= 2:
        return indices > 0
    return np.where(indices == VOID, 0, indices) if _are_labels(indices) else None


def _are_labels(values: Array) -> bool:
    peak = values.max()
    between = (values > 0) & (values < peak)
    if not between.any() or (values.dtype.kind == "f" and (values % 1).any()):
        return False
    if peak <= SMALL_LABELS:
        return True
    flat = (values[:-1, :-1] == values[1:, :-1]) & (values[:-1, :-1] == values[:-1, 1:])
    if flat[between[:-1, :-1]].sum() < FLAT_SHARE * between.sum():
        return False
    # A very wide blur is flat in places too, but it climbs from the background in many small steps.
    steps = np.abs(np.diff(values.astype(np.float64), axis=1))[
        (values[:, 1:] == 0) | (values[:, :-1] == 0)
    ]
    return bool(steps.max(initial=0) > peak / 8 or len(np.unique(values)) <= SMALL_LABELS)


def _without_void(labels: Array) -> Array:
    void = labels == VOID
    if labels.max() != VOID or labels[~void].max() >= VOID / 2:
        return labels
    core = cv2.erode(void.astype(np.uint8), np.ones((VOID_WIDTH, VOID_WIDTH), np.uint8))
    return labels if np.count_nonzero(core) > void.sum() / 4 else np.where(void, 0, labels)
