"""Photos and masks that a benchmark alters, and the peer's contours of them."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.peer import run_peer
from rimline.arrays import Array
from rimline.contour import Result
from rimline.evaluation.regions import Region
from rimline.evaluation.truth import Truth
from rimline.evaluation.truth_files import read_truth
from rimline.exports.jsonl import read_results


class Picture(NamedTuple):
    pixels: Array
    masks: list[Array]

    @property
    def truth(self) -> Truth:
        height, width = self.pixels.shape[:2]
        return Truth("", width, height, [Region.of(mask) for mask in self.masks])


def single_objects(data: Path) -> Iterator[Picture]:
    """The ECSSD photos whose mask is one region."""
    dataset = data / "data/objects/ecssd-test"
    for file in sorted((dataset / "images").iterdir()):
        masks = read_truth(dataset / "masks" / f"{file.stem}.png").masks()
        if len(masks) == 1:
            yield Picture(np.asarray(cv2.imread(str(file))), masks)


def beside_peer(pictures: Sequence[Picture], data: Path) -> Iterator[tuple[Path, Truth, Result]]:
    """Each picture as a temporary JPEG file, with its truth and U²-Netp's result."""
    with tempfile.TemporaryDirectory() as scratch:
        (images := Path(scratch, "images")).mkdir()
        for index, picture in enumerate(pictures):
            cv2.imwrite(str(images / f"{index}.jpg"), picture.pixels)
        run_peer(data, images, traced := Path(scratch, "peer.jsonl"))
        for peer in read_results(traced):
            file = images / peer.image
            yield file, pictures[int(file.stem)].truth, peer
