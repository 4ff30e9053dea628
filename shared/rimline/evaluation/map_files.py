"""Reading boundary maps on one scale, since stretching each would move its thresholds."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

import numpy as np
from PIL import Image

from rimline.arrays import Array, Bytes
from rimline.errors import ImageError
from rimline.photos.deep import read_deep
from rimline.photos.files import FileLike, open_image, orientation
from rimline.photos.photo import upright
from rimline.photos.source import Source
from rimline.photos.tones import DEEP_MODES, full_scale, map_range, opaque


def peaks_of(maps: Iterable[Source]) -> dict[str, float]:
    """The greatest value in the readable maps, for each type of number that they use."""
    peaks: dict[str, float] = {}
    for source in maps:
        with suppress(ImageError):
            plane, _ = _plane(source.open())
            peaks[plane.dtype.name] = max(_peak(plane), peaks.get(plane.dtype.name, 0))
    return peaks


def read_map(content: FileLike, peaks: Mapping[str, float]) -> Bytes:
    """A map's strengths, upright, from 0 to 255. `peaks` are those of all the maps beside it."""
    plane, turn = _plane(content)
    peak = peaks.get(plane.dtype.name, 0)
    white = peak if peak < full_scale(peak) / 2 and plane.dtype != np.uint8 else full_scale(peak)
    if plane.dtype.kind != "f" and _peak(plane) == 1:
        white = 1
    strength = np.empty(plane.shape, np.uint8)
    map_range(plane, 0, white or 1, strength)
    return np.asarray(upright(Image.fromarray(strength), turn))


def _plane(content: FileLike) -> tuple[Array, int]:
    """The first channel's own numbers, and the EXIF orientation still to apply."""
    with open_image(content) as file:
        if not (found := read_deep(file)):
            image = file.image
            assert image is not None
            image.load()
            found = (
                np.asarray(image if image.mode in DEEP_MODES else opaque(image)),
                orientation(image),
            )
    return np.atleast_3d(found[0])[..., 0], found[1]


def _peak(plane: Array) -> float:
    return float(plane.max(initial=0, where=np.isfinite(plane)))
