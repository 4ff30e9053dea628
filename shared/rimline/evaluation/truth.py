"""One image's ground truth, and its stored form."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rimline.errors import RimlineError
from rimline.evaluation.regions import Region
from rimline.photos import MAX_PIXELS

MAGIC = b"RLT1"
MAX_REGIONS = 10_000
MAX_WORDS = 2**23


class TruthError(RimlineError):
    """Ground truth that is unreadable, empty, ambiguous or of another size than its image."""


@dataclass(frozen=True, eq=False)
class Truth:
    """What people marked in one upright image: objects, or each annotator's boundary pixels."""

    source: str
    """The file that it came from, for messages."""
    width: int
    height: int
    objects: Sequence[Region] = ()
    boundaries: Sequence[Region] = ()

    def __post_init__(self) -> None:
        regions = (*self.objects, *self.boundaries)
        if not any(region.area for region in regions):
            raise TruthError(f"{self.source}: the ground truth is empty")
        if len(regions) > MAX_REGIONS or sum(len(r.edges) + 1 for r in regions) > MAX_WORDS - 4:
            raise TruthError(f"{self.source}: too many separate pieces for a mask")

    def masks(self) -> list[NDArray[np.bool_]]:
        """Each object as a mask of shape (height, width), with its holes filled."""
        return [region.mask() for region in self.objects]

    def boundary_masks(self) -> list[NDArray[np.bool_]]:
        """Each annotator's boundaries as a mask of shape (height, width)."""
        return [region.mask() for region in self.boundaries]

    def check_size(self, width: int, height: int) -> None:
        if (width, height) != (self.width, self.height):
            turned = (height, width) == (self.width, self.height)
            raise TruthError(
                f"{self.source}: the ground truth is {self.width}×{self.height} but the image is "
                f"{width}×{height}{', with any EXIF rotation applied' if turned else ''}"
            )

    def to_bytes(self) -> bytes:
        """A few hundred bytes: the source's name, then the sizes and run lengths, deflated."""
        regions = (*self.objects, *self.boundaries)
        head = (self.width, self.height, len(self.objects), len(self.boundaries))
        runs = [np.diff(region.edges, prepend=0) for region in regions]
        words = np.concatenate([(*head, *map(len, runs)), *runs]).astype("<u4")
        return MAGIC + self.source.encode() + b"\0" + zlib.compress(words.tobytes())

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read what `to_bytes` wrote. Any other bytes raise `TruthError`."""
        source, _, packed = data[len(MAGIC) :].partition(b"\0")
        try:
            words = np.frombuffer(zlib.decompressobj().decompress(packed, 4 * MAX_WORDS), "<u4")
            width, height, objects, boundaries = map(int, words[:4])
            if not data.startswith(MAGIC) or not 0 < objects + boundaries <= MAX_REGIONS:
                raise ValueError("unknown format")
            lengths, runs = np.split(words[4:].astype(np.int64), [objects + boundaries])
            if lengths.sum() != len(runs) or (lengths % 2).any() or width * height > MAX_PIXELS:
                raise ValueError("sizes do not add up")
            pieces = np.split(runs, np.cumsum(lengths)[:-1])
            regions = [Region(np.cumsum(piece), width, height) for piece in pieces]
            if len(regions) != objects + boundaries or not all(r.area for r in regions):
                raise ValueError("a region is empty")
            if any(region.edges[-1] > width * height for region in regions):
                raise ValueError("a region leaves the image")
            return cls(source.decode(), width, height, regions[:objects], regions[objects:])
        except (ValueError, zlib.error) as error:
            raise TruthError(f"not ground truth in Rimline's stored form ({error})") from error
