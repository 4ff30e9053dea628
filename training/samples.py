"""The training pictures and their labels."""

import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat

Array = NDArray[Any]
DUTS, BERKELEY, BSDS = "objects/duts-train", "objects/berkeley-train", "bsds/train"
FEATURES, STRIPS, INSTANCES = "features.npy", "strips.npz", "instances"
"""What training.teacher, .strips and .instances leave in the folder of checkpoints."""
HELD_OUT_ONE_IN = 12
SQUARE = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Sample:
    image: Array
    """RGB."""
    label: Array
    """8 bits for each pixel: an object mask, a boundary map, or the three targets."""
    features: Array = field(default_factory=lambda: np.zeros((1, 1)))
    """The teacher's, on a coarser grid with the same field of view."""
    numbered: bool = False
    """Whether the label numbers the objects instead, so that it must not be interpolated."""

    @property
    def extent(self) -> Array:
        """Width and height."""
        return np.array(self.label.shape[1::-1])


def held_out(file: Path) -> bool:
    """Whether the network never sees this picture, so that later stages can be fitted on it."""
    return zlib.crc32(file.stem.encode()) % HELD_OUT_ONE_IN == 0


def training_files(data: Path) -> list[Path]:
    """Every picture that the network learns from, in the order of the teacher's features."""
    folders = (data / folder / "images" for folder in (DUTS, BERKELEY, BSDS))
    return [file for folder in folders for file in sorted(folder.iterdir()) if not held_out(file)]


def read(file: Path, mode: int) -> Array:
    return np.asarray(cv2.imread(str(file), mode))


def filled_mask(file: Path) -> Array:
    """Holes are filled, because a contour encloses them."""
    mask = read(file.parents[1] / "masks" / f"{file.stem}.png", cv2.IMREAD_GRAYSCALE)
    rings, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(mask, rings, -1, (255,), cv2.FILLED)


def seams_of(numbers: Array) -> Array:
    """The pixels of each numbered object that lie next to another."""
    highest, lowest = cv2.dilate(numbers, SQUARE), cv2.erode(numbers - np.uint8(1), SQUARE) + 1
    return np.asarray((numbers > 0) & (highest != lowest))


def object_sample(file: Path, features: Array) -> Sample:
    return Sample(read(file, cv2.IMREAD_COLOR_RGB), filled_mask(file), features)


def drawings(file: Path) -> Array:
    """Each annotator's segments and boundaries of a BSDS photo."""
    truth: Array = loadmat(file.parents[1] / "groundTruth" / f"{file.stem}.mat")["groundTruth"][0]
    return truth


def boundary_sample(file: Path, features: Array) -> Sample:
    """The label is the share of the BSDS annotators who drew within a pixel."""
    votes = np.mean([cv2.dilate(d["Boundaries"][0, 0], SQUARE) for d in drawings(file)], axis=0)
    return Sample(read(file, cv2.IMREAD_COLOR_RGB), (255 * votes).astype(np.uint8), features)
