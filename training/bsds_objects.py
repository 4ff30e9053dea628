"""Object masks for the BSDS training photos that have none, from `bsds_objects.txt`.

python -m training.bsds_objects DATA FOLDER

Held-out DUTS-TR pictures are as smooth and as plain as the rest, so they hide how the network does
on other photos. These show it. The command writes them to FOLDER as `images`, `main` (each photo's
main object) and `all`.
"""

import argparse
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from training.hold_out import link
from training.samples import BSDS, Array, drawings, seams_of

HALVES = 2


@cache
def labels() -> dict[str, list[str]]:
    lines = Path(__file__).with_suffix(".txt").read_text().splitlines()
    return {stem: rest for stem, *rest in map(str.split, lines) if stem != "#"}


def half(index: int) -> list[str]:
    """The stems of every second photo."""
    return list(labels())[index::HALVES]


def numbered_objects(file: Path) -> Array:
    """Each pixel's object: 0 for none, 1 for the main one."""
    which, *objects = labels()[file.stem]
    segments = drawings(file)[int(which)]["Segmentation"][0, 0]
    numbers = np.zeros(segments.max() + 1, np.uint8)
    for number, parts in enumerate(objects, 1):
        numbers[list(map(int, parts.split("+")))] = number
    return np.asarray(numbers[segments])


def parted_mask(file: Path) -> Array:
    """All the objects, with a crack between two that touch."""
    numbers = numbered_objects(file)
    return np.asarray(((numbers > 0) & ~seams_of(numbers)) * np.uint8(255))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    for stem in labels():
        link(photo := arguments.data / BSDS / "images" / f"{stem}.jpg", arguments.folder)
        found = numbered_objects(photo)
        for name, mask in (("main", found == 1), ("all", found > 0)):
            (arguments.folder / name).mkdir(exist_ok=True)
            cv2.imwrite(str(arguments.folder / name / f"{stem}.png"), mask * np.uint8(255))
