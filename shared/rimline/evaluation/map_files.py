"""Reading boundary maps on one scale, since stretching each would move its thresholds."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

import numpy as np
from PIL import Image

from rimline.arrays import Array, Bytes
from rimline.errors import ImageError
from rimline.photos.deep import read_deep
from rimline.photos.files import FileLike, OpenFile, open_image, orientation
from rimline.photos.photo import upright
from rimline.photos.source import Source
from rimline.photos.tones import DEEP_MODES, full_scale, map_range, opaque


def peaks_of(maps: Iterable[Source]) -> dict[str, float]:
    """The greatest value in the readable deep maps, for each type of number that they use."""
    peaks: dict[str, float] = {}
    for source in maps:
        with suppress(ImageError), open_image(source.open()) as file:
            if found := _deep_plane(file):
                kind = found[0].dtype.name
                peaks[kind] = max(_peak(found[0]), peaks.get(kind, 0))
    return peaks


def read_map(content: FileLike, peaks: Mapping[str, float]) -> Bytes:
    """A map's strengths, upright, from 0 to 255. `peaks` are those of all the maps beside it."""
    with open_image(content) as file:
        plane, turn = _deep_plane(file) or _plane(file)
    peak = 255 if plane.dtype == np.uint8 else peaks.get(plane.dtype.name, 0)
    white = peak if peak < full_scale(peak) / 2 else full_scale(peak)
    if plane.dtype.kind != "f" and _peak(plane) == 1:
        white = 1
    strength = np.empty(plane.shape, np.uint8)
    map_range(plane, 0, white or 1, strength)
    return np.asarray(upright(Image.fromarray(strength), turn))


def _deep_plane(file: OpenFile) -> tuple[Array, int] | None:
    """As `_plane`, for a map of more than 8 bits. Any other is not decoded."""
    if found := read_deep(file):
        return np.atleast_3d(found[0])[..., 0], found[1]
    return _plane(file) if file.image and file.image.mode in DEEP_MODES else None


def _plane(file: OpenFile) -> tuple[Array, int]:
    """The first channel's own numbers, and the EXIF orientation still to apply."""
    image = file.image
    assert image is not None
    image.load()
    samples = np.asarray(image if image.mode in DEEP_MODES else opaque(image))
    return np.atleast_3d(samples)[..., 0], orientation(image)


def _peak(plane: Array) -> float:
    return float(plane.max(initial=0, where=np.isfinite(plane)))
