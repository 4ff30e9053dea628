"""Ground truth from a COCO instances file: polygons, and run-length masks in both spellings."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rimline.arrays import Array
from rimline.errors import ImageError
from rimline.evaluation.masks import parts
from rimline.evaluation.regions import Region
from rimline.evaluation.truth import Truth, TruthError
from rimline.photos.files import check_size
from rimline.photos.source import text_name


@dataclass(frozen=True)
class CocoImage:
    """One entry of `images` with its annotations, not yet turned into pixels."""

    source: str
    image: dict[str, Any]
    annotations: list[dict[str, Any]]

    def __call__(self) -> Truth:
        where = self.source
        try:
            width, height = _whole(self.image["width"]), _whole(self.image["height"])
            check_size(width, height)
            objects = []
            for annotation in self.annotations:
                where = f"{self.source}, annotation {annotation.get('id')}"
                mask = _mask(annotation.get("segmentation"), width, height)
                if not (found := parts(mask, 0, 0, width, height)):
                    raise ValueError("it covers no pixel; coordinates must be in pixels")
                objects += found
        except KeyError as error:
            raise TruthError(f"{where}: {error} is missing") from error
        except (ImageError, OverflowError, TypeError, ValueError) as error:
            raise TruthError(f"{where}: {error}") from error
        return Truth(self.source, width, height, objects)


def read_coco(path: Path) -> tuple[list[tuple[str, CocoImage]], list[str]]:
    """Each image's file name and annotations, and messages about annotations without an image."""
    source = text_name(str(path))
    try:
        document = json.loads(path.read_bytes())
        images = [(_key(image["id"]), image) for image in document["images"]]
        annotations = defaultdict(list)
        for annotation in document["annotations"]:
            annotations[_key(annotation["image_id"])].append(annotation)
        names = [text_name(image["file_name"]) for _, image in images]
    except KeyError as error:
        raise TruthError(f"{source}: not a COCO instances file: {error} is missing") from error
    except (AttributeError, TypeError) as error:
        raise TruthError(
            f'{source}: not a COCO instances file, which lists "images" and "annotations"'
        ) from error
    except (RecursionError, ValueError) as error:
        raise TruthError(f"{source}: not valid COCO JSON: {error}") from error
    if repeated := [key for key, uses in Counter(key for key, _ in images).items() if uses > 1]:
        raise TruthError(f"{source}: more than one image has the id {repeated[0]}")
    entries = [
        (name, CocoImage(f"{source} ({name})", image, annotations.pop(key, [])))
        for name, (key, image) in zip(names, images, strict=True)
    ]
    return entries, [f"{source}: annotations name an unlisted image, {key}" for key in annotations]


def _key(identity: object) -> str:
    """Tools disagree on whether an id is 7, 7.0 or "7"."""
    return str(identity).removesuffix(".0")


def _whole(value: Any) -> int:
    if (number := float(value)) < 0 or not number.is_integer():
        raise ValueError(f"{value!r} is not a size in pixels")
    return int(number)


def _mask(segmentation: Any, width: int, height: int) -> Array:
    if not segmentation:
        raise ValueError("it has no segmentation, and a box is not an outline")
    if isinstance(segmentation, dict):
        return _run_lengths(segmentation, width, height)
    if not isinstance(segmentation, list):
        raise ValueError("its segmentation is neither a list of polygons nor run lengths")
    mask = np.zeros((height, width), bool)
    for polygon in segmentation if isinstance(segmentation[0], list) else [segmentation]:
        values = np.array(polygon, np.float64).ravel()
        if len(values) % 2 or not np.isfinite(values).all():
            raise ValueError("a polygon must be a list of x, y, x, y, ... in pixels")
        if len(segmentation) > 1 and len(values) < 6:  # COCO itself has a few such slivers.
            continue
        mask |= Region.inside(values.reshape(-1, 2), width, height).mask()
    return mask


def _run_lengths(segmentation: dict[str, Any], width: int, height: int) -> Array:
    if (size := list(map(_whole, segmentation["size"]))) != [height, width]:
        raise ValueError(f"its mask's size is {size}, not [height, width] = {[height, width]}")
    counts = segmentation["counts"]
    runs = np.array(list(_unpacked(counts)) if isinstance(counts, str) else counts, np.int64)
    if runs.ndim != 1 or not ((runs >= 0) & (runs <= width * height)).all():
        raise ValueError("its run lengths are damaged")
    if runs.sum() != width * height:
        raise ValueError(f"its run lengths add up to {runs.sum()}, not {width * height}")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height).T


def _unpacked(text: str) -> Iterator[int]:
    """COCO's compact counts: signed numbers in groups of five bits, lowest first.

    From the fourth on, each is the difference from the count two places before it.
    """
    value = shift = index = 0
    earlier = [0, 0]
    for code in (ord(character) - ord("0") for character in text):
        if not 0 <= code < 64 or shift > 60:
            raise ValueError("its run lengths are damaged")
        value |= (code & 0x1F) << shift
        shift += 5
        if not code & 0x20:
            value -= (code >> 4) << shift
            earlier[index % 2] = value + (earlier[index % 2] if index > 2 else 0)
            yield earlier[index % 2]
            value, shift, index = 0, 0, index + 1
