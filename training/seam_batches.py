"""Pictures of objects that touch and of objects alone, and where the seams in them lie."""

from pathlib import Path

import cv2
import numpy as np

from training.bsds_objects import labels, numbered_objects
from training.samples import BSDS, DUTS, INSTANCES, Array, Sample, held_out, read, seams_of
from training.views import PATCH, close_view, recoloured, redeveloped, whole_view

KINDS = {"touching": 0.3, "alone": 0.55, "pasted": 0.05, "twins": 0.1}
LEAST_SEAM = 30
"""Pixels."""
INNER = np.ones((7, 7), np.uint8)
BSDS_ZOOM = 2 / 3
"""To the size of the DUTS-TR pictures."""
TRIES = 8
CELLS_A_UNIT = 4


def numbered_samples(data: Path, folder: Path) -> list[Sample]:
    samples = []
    for file in sorted((folder / INSTANCES).iterdir()):
        if not held_out(file):
            image = read(data / DUTS / "images" / f"{file.stem}.webp", cv2.IMREAD_COLOR_RGB)
            samples.append(Sample(image, read(file, cv2.IMREAD_GRAYSCALE), numbered=True))
    for file in (data / BSDS / "images" / f"{stem}.jpg" for stem in labels()):
        image, numbers = (
            cv2.resize(picture, None, None, BSDS_ZOOM, BSDS_ZOOM, way)
            for picture, way in (
                (read(file, cv2.IMREAD_COLOR_RGB), cv2.INTER_AREA),
                (numbered_objects(file), cv2.INTER_NEAREST_EXACT),
            )
        )
        samples.append(Sample(image, numbers, numbered=True))
    return samples


def pasted(back: Sample, front: Sample, rng: np.random.Generator) -> Sample:
    """`front`'s object set against `back`'s, before or behind it, if a place for it is found."""
    own, size, step = back.label > 0, back.label.shape[::-1], rng.choice((-1, 1))
    image, mask = front.image[:, ::step], front.label[:, ::step] * np.uint8(255)
    corner, box = np.reshape(cv2.boundingRect(mask), (2, 2))
    own_corner, own_box = np.reshape(cv2.boundingRect(back.label), (2, 2))
    for _ in range(TRIES):
        area = rng.uniform(0.35, 1.1) * own.sum()
        zoom, centre = np.sqrt(area / np.count_nonzero(mask)), corner + box / 2
        aside = rng.uniform((-1, -0.5), (1, 0.7)) * (own_box + zoom * box) / 2
        move = np.asarray(cv2.getRotationMatrix2D(centre, rng.normal(0, 10), zoom))
        move[:, 2] += own_corner + own_box / 2 + aside - centre
        cover = cv2.warpAffine(mask, move, size)
        if 0.02 < (cover[own] > 127).mean() < 0.35 and (cover > 127).sum() > 0.6 * area:
            cover = cover * ~own if rng.random() < 0.4 else cover
            numbers = np.where(cover > 127, back.label.max() + 1, back.label)
            soft = cv2.GaussianBlur(cover, (5, 5), rng.uniform(0.5, 1.2)) / np.float32(255)
            moved = cv2.warpAffine(image, move, size)
            return Sample(
                cv2.blendLinear(moved, back.image, soft, 1 - soft), numbers, numbered=True
            )
    return back


def seam_targets(numbers: Array) -> Array:
    """The seams, and where they are sought: (size / 2, size / 2, 2)."""
    seams = seams_of(numbers).view(np.uint8)
    sought = np.maximum(cv2.erode((numbers > 0).view(np.uint8), INNER), seams)
    planes = np.dstack([seams, sought]).astype(np.float32)
    return cv2.resize(planes, None, None, 0.5, 0.5, cv2.INTER_AREA)


def centre_targets(numbers: Array) -> Array:
    """The way from each cell to its object's centre, or NaN: (size / PATCH, size / PATCH, 2)."""
    cells = numbers[PATCH // 2 :: PATCH, PATCH // 2 :: PATCH]
    ways = np.full((*cells.shape, 2), np.nan, np.float32)
    for number in np.unique(cells[cells > 0]):
        places = np.argwhere(cells == number)
        ways[cells == number] = (places.mean(axis=0) - places) / CELLS_A_UNIT
    return ways


class SeamBatches:
    """Seeded batches: a step's number decides its pictures."""

    def __init__(self, data: Path, folder: Path) -> None:
        self.touching: list[Sample] = []
        self.alone: list[Sample] = []
        for sample in numbered_samples(data, folder):
            touching = seams_of(sample.label).sum() > LEAST_SEAM
            (self.touching if touching else self.alone).append(sample)
        self.cutouts = [
            sample
            for sample in self.alone
            if sample.label.max() == 1 and sample.label.sum() == sample.label[1:-1, 1:-1].sum()
        ]

    def draw(self, step: int, count: int, size: int) -> tuple[Array, Array, Array]:
        """Pictures (count, size, size, 3), `seam_targets` and `centre_targets`."""
        rng, drawn = np.random.default_rng(step), []
        for kind in rng.choice(list(KINDS), count, p=list(KINDS.values())):
            sample = self._sample(kind, rng)
            if rng.random() < 0.5:
                view = close_view(sample, size, rng)
            else:
                view = whole_view(sample, size, rng.uniform(0.8, 1.05), rng)
            image = redeveloped(recoloured(view.image, rng), rng)
            drawn.append((image, seam_targets(view.label), centre_targets(view.label)))
        images, seams, centres = map(np.stack, zip(*drawn, strict=True))
        return images, seams, centres

    def _sample(self, kind: str, rng: np.random.Generator) -> Sample:
        touching, alone, cutout = (
            samples[rng.integers(len(samples))]
            for samples in (self.touching, self.alone, self.cutouts)
        )
        if kind in ("pasted", "twins"):
            return pasted(alone if kind == "pasted" else cutout, cutout, rng)
        return touching if kind == "touching" else alone
