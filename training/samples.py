"""Training pictures, their targets, and the random changes that multiply them."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat

Array = NDArray[Any]
FIGURE, OUTLINE, BOUNDARY = range(3)
HELD_OUT_ONE_IN = 12
BERKELEY_REPEATS = 4
BOUNDARY_SAMPLES_A_BATCH = 2
PASTE_RATE = 0.12
SQUARE = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Sample:
    """An RGB picture and an 8-bit label of its size: an object mask or a boundary map."""

    image: Array
    label: Array


def held_out(file: Path) -> bool:
    """Whether the network never sees this picture, so that later stages can be fitted on it."""
    return zlib.crc32(file.stem.encode()) % HELD_OUT_ONE_IN == 0


def read(file: Path, mode: int) -> Array:
    return np.asarray(cv2.imread(str(file), mode))


def object_sample(file: Path) -> Sample:
    """Holes are filled, because a contour encloses them."""
    mask = read(file.parents[1] / "masks" / f"{file.stem}.png", cv2.IMREAD_GRAYSCALE)
    rings, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    filled = cv2.drawContours(mask, rings, -1, (255,), cv2.FILLED)
    return Sample(read(file, cv2.IMREAD_COLOR_RGB), filled)


def boundary_sample(file: Path) -> Sample:
    """The label is the share of the BSDS annotators who drew within a pixel."""
    drawings = loadmat(file.parents[1] / "groundTruth" / f"{file.stem}.mat")["groundTruth"][0]
    votes = np.mean([cv2.dilate(d["Boundaries"][0, 0], SQUARE) for d in drawings], axis=0)
    return Sample(read(file, cv2.IMREAD_COLOR_RGB), (255 * votes).astype(np.uint8))


def warp(sample: Sample, size: int, span: Array, angle: float, rng: np.random.Generator) -> Sample:
    """Resample a randomly placed, turned and mirrored window, `span` pixels wide and high."""
    extent = np.array(sample.label.shape[::-1])
    centre = extent / 2 + rng.uniform(-0.5, 0.5, 2) * np.abs(extent - span)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * (span / size * (rng.choice((-1, 1)), 1))
    matrix = np.column_stack([linear, centre - 0.5 - linear @ np.full(2, size / 2 - 0.5)])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    image, label = (
        cv2.warpAffine(plane, matrix, (size, size), flags=flags, borderMode=cv2.BORDER_REFLECT)
        for plane in (sample.image, sample.label)
    )
    return Sample(image, label)


def recolour(image: Array, rng: np.random.Generator) -> Array:
    saturation = 0.0 if rng.random() < 0.05 else rng.uniform(0.6, 1.4)
    mix = saturation * np.eye(3) + (1 - saturation) * np.array([[0.299, 0.587, 0.114]])
    contrast = rng.uniform(0.7, 1.25)
    gains = contrast * rng.uniform(0.92, 1.08, (3, 1))
    offset = np.full(3, 118 * (1 - contrast) + rng.uniform(-25, 25))
    return cv2.transform(image, np.column_stack([gains * mix, offset]))


def object_view(sample: Sample, size: int, zoom: float, rng: np.random.Generator) -> Sample:
    span = np.array(sample.label.shape[::-1]) * zoom * rng.uniform(0.87, 1.03, 2)
    return warp(sample, size, span, rng.normal(0, 0.12) * (rng.random() < 0.4), rng)


def outline_of(mask: Array) -> Array:
    return cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, SQUARE)


class Batches:
    """Seeded batches: a step's number decides its pictures, so a resumed run repeats exactly."""

    def __init__(self, data: Path, seed: int) -> None:
        def files(folder: str) -> list[Path]:
            return [f for f in sorted((data / folder / "images").iterdir()) if not held_out(f)]

        self.seed = seed
        self.objects = [object_sample(f) for f in files("objects/duts-train")]
        self.objects += BERKELEY_REPEATS * [
            object_sample(f) for f in files("objects/berkeley-train")
        ]
        self.boundaries = [boundary_sample(f) for f in files("bsds/train")]

    def draw(self, step: int, count: int, size: int) -> tuple[Array, Array]:
        """Pictures (count, size, size, 3) and targets at half size, boundary samples last."""
        rng = np.random.default_rng((self.seed, step))
        objects = count - BOUNDARY_SAMPLES_A_BATCH
        drawn = [self._object(step * objects + i, size, rng) for i in range(objects)]
        drawn += [self._boundary(size, rng) for _ in range(BOUNDARY_SAMPLES_A_BATCH)]
        half = (size // 2, size // 2)
        images = [recolour(image, rng) for image, _ in drawn]
        targets = [cv2.resize(target, half, interpolation=cv2.INTER_AREA) for _, target in drawn]
        return np.stack(images), np.stack(targets)

    def _object(self, position: int, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
        epoch, index = divmod(position, len(self.objects))
        order = np.random.default_rng((self.seed, epoch, 0)).permutation(len(self.objects))
        zoom = rng.choice((1.0, rng.uniform(0.7, 1.0), rng.uniform(1.0, 1.5)), p=(0.45, 0.4, 0.15))
        view = object_view(self.objects[order[index]], size, zoom, rng)
        image, figure, outline = view.image, view.label, outline_of(view.label)
        if rng.random() < PASTE_RATE:
            # The masks merge objects that touch. A pasted one teaches the outline between two.
            front = self._cutout(size, rng)
            cover = cv2.GaussianBlur(front.label, (3, 3), 0.6).astype(np.float32) / 255
            image = cv2.blendLinear(front.image, image, cover, 1 - cover)
            outline = np.maximum(cv2.subtract(outline, front.label), outline_of(front.label))
            figure = np.maximum(figure, front.label)
        return image, cv2.merge([figure, outline, np.zeros_like(figure)])

    def _cutout(self, size: int, rng: np.random.Generator) -> Sample:
        """A smaller object, standing on the lower frame so that a cut-off base looks natural."""
        side = int(size * rng.uniform(0.45, 0.8))
        view = object_view(self.objects[rng.integers(len(self.objects))], side, 1.0, rng)
        left = int(rng.integers(size - side + 1))
        top = size - side if view.label[-1].any() else int(rng.integers(size - side + 1))
        border = (top, size - side - top, left, size - side - left, cv2.BORDER_CONSTANT)
        return Sample(
            cv2.copyMakeBorder(view.image, *border), cv2.copyMakeBorder(view.label, *border)
        )

    def _boundary(self, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
        span = size * rng.uniform(0.8, 1.6) * rng.uniform(0.85, 1.15, 2)
        angle = rng.uniform(-np.pi, np.pi) if rng.random() < 0.4 else 0.0
        view = warp(self.boundaries[rng.integers(len(self.boundaries))], size, span, angle, rng)
        blank = np.zeros_like(view.label)
        return view.image, cv2.merge([blank, blank, view.label])
