"""The export formats and what a user can choose about them. This module imports no NumPy."""

import math
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal, NamedTuple

from rimline.errors import OptionError

Format = Literal["jsonl", "coco", "yolo", "geojson", "svg", "csv", "mask", "overlay"]


class Traits(NamedTuple):
    suffix: str
    media_type: str
    per_image: bool
    """Whether each image gets a file of its own."""
    objects: bool
    """Whether it holds only the distinct objects unless told otherwise."""


FORMATS: dict[Format, Traits] = {
    "jsonl": Traits(".jsonl", "application/x-ndjson", per_image=False, objects=False),
    "csv": Traits(".csv", "text/csv", per_image=False, objects=False),
    "coco": Traits(".json", "application/json", per_image=False, objects=True),
    "geojson": Traits(".geojson", "application/geo+json", per_image=False, objects=True),
    "yolo": Traits(".txt", "text/plain", per_image=True, objects=True),
    "svg": Traits(".svg", "image/svg+xml", per_image=True, objects=True),
    "mask": Traits(".png", "image/png", per_image=True, objects=True),
    "overlay": Traits(".jpg", "image/jpeg", per_image=True, objects=True),
}
BY_SUFFIX: dict[str, Format] = {
    **{traits.suffix: name for name, traits in FORMATS.items()},
    ".ndjson": "jsonl",
    ".jpeg": "overlay",
}


@dataclass(frozen=True)
class Export:
    """A format, which contours go into it, and how far they are simplified."""

    format: Format = "jsonl"
    objects: bool | None = None
    """Only the distinct objects, or every candidate. None leaves it to the format."""
    top: int | None = None
    """The most contours for an image."""
    min_score: float = 0.0
    tolerance: float = 0.0
    """How far, in pixels, a simplified outline may stray from the original."""
    max_vertices: int | None = None

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise OptionError(f"format must be one of {', '.join(FORMATS)}, not {self.format!r}")
        if not 0 <= self.min_score <= 1:
            raise OptionError(f"the least score must be from 0 to 1, not {self.min_score}")
        if not 0 <= self.tolerance < math.inf:
            raise OptionError(f"the tolerance must be 0 or more pixels, not {self.tolerance}")
        if self.top is not None and self.top < 1:
            raise OptionError(f"top must be 1 or more, not {self.top}")
        if self.max_vertices is not None and self.max_vertices < 3:
            raise OptionError(f"a polygon needs at least 3 vertices, not {self.max_vertices}")

    @property
    def traits(self) -> Traits:
        return FORMATS[self.format]

    @property
    def suffix(self) -> str:
        """The extension of the whole export as one file: a zip, for a file an image."""
        return ".zip" if self.traits.per_image else self.traits.suffix

    @property
    def media_type(self) -> str:
        return "application/zip" if self.traits.per_image else self.traits.media_type


def format_of(output: PurePath | None) -> Format:
    """The format that an output's extension stands for, or else JSON Lines."""
    return BY_SUFFIX.get(output.suffix.lower(), "jsonl") if output else "jsonl"
