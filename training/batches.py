"""Which pictures make each training step, and their targets."""

from pathlib import Path

import cv2
import numpy as np

from training.bsds_objects import half, parted_mask
from training.recipe import Run
from training.samples import (
    BERKELEY,
    BSDS,
    DUTS,
    SQUARE,
    Array,
    Sample,
    boundary_sample,
    object_sample,
    read,
    training_files,
)
from training.views import PATCH, anywhere, close_view, recoloured, redeveloped, whole_view

BERKELEY_REPEATS, BSDS_REPEATS = 4, 10
BOUNDARY_SAMPLES_A_BATCH = 2
PASTE_RATE = 0.12
CLOSE_RATE = 0.25
SMALLNESS = 0.6
"""The power by which varied batches favour small objects, of which the training set has few."""


def outline_of(mask: Array) -> Array:
    return cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, SQUARE)


class Batches:
    """Seeded batches: a step's number decides its pictures, so a resumed run repeats exactly."""

    def __init__(self, data: Path, features: Path, run: Run, seed: int) -> None:
        taught = list(zip(training_files(data), np.load(features), strict=True))

        def under(folder: str) -> list[tuple[Path, Array]]:
            return [pair for pair in taught if pair[0].is_relative_to(data / folder)]

        self.seed, self.varied = seed, run.varied
        self.objects = [object_sample(*pair) for pair in under(DUTS)]
        self.objects += BERKELEY_REPEATS * [object_sample(*pair) for pair in under(BERKELEY)]
        stems = () if run.bsds_half is None else half(run.bsds_half)
        self.objects += BSDS_REPEATS * [
            Sample(read(file, cv2.IMREAD_COLOR_RGB), parted_mask(file), described)
            for file, described in under(BSDS)
            if file.stem in stems
        ]
        self.boundaries = [boundary_sample(*pair) for pair in under(BSDS)]
        areas = np.array([cv2.mean(sample.label)[0] / 255 for sample in self.objects])
        weights = (areas + 0.05) ** (-SMALLNESS * run.varied)
        self.chances = weights / weights.sum()

    def draw(self, step: int, count: int, size: int) -> tuple[Array, Array, Array]:
        """Pictures (count, size, size, 3), targets at half size, and the teacher's features.

        The boundary samples come last.
        """
        rng = np.random.default_rng((self.seed, step))
        chosen = rng.choice(len(self.objects), count - BOUNDARY_SAMPLES_A_BATCH, p=self.chances)
        drawn = [self._object(self.objects[index], size, rng) for index in chosen]
        drawn += [self._boundary(size, rng) for _ in range(BOUNDARY_SAMPLES_A_BATCH)]
        images = [recoloured(view.image, rng) for view in drawn]
        if self.varied:
            images = [redeveloped(image, rng) for image in images]
        small = (size // 2, size // 2)
        targets = [cv2.resize(view.label, small, interpolation=cv2.INTER_AREA) for view in drawn]
        return np.stack(images), np.stack(targets), np.stack([view.features for view in drawn])

    def _object(self, sample: Sample, size: int, rng: np.random.Generator) -> Sample:
        if self.varied and rng.random() < CLOSE_RATE:
            view = close_view(sample, size, rng)
        else:
            zooms = 1.0, rng.uniform(0.7, 1.0), rng.uniform(1.0, 1.5)
            view = whole_view(sample, size, rng.choice(zooms, p=(0.45, 0.4, 0.15)), rng)
        image, figure, outline = view.image, view.label, outline_of(view.label)
        features = view.features
        if rng.random() < PASTE_RATE:
            # The masks merge objects that touch. A pasted one teaches the outline between two.
            front = self._cutout(size, rng)
            cover = cv2.GaussianBlur(front.label, (3, 3), 0.6).astype(np.float32) / 255
            image = cv2.blendLinear(front.image, image, cover, 1 - cover)
            outline = np.maximum(cv2.subtract(outline, front.label), outline_of(front.label))
            figure = np.maximum(figure, front.label)
            share = cv2.resize(cover, features.shape[:2], interpolation=cv2.INTER_AREA)
            features = features + share[..., None] * (front.features - features)
        return Sample(image, cv2.merge([figure, outline, np.zeros_like(figure)]), features)

    def _cutout(self, size: int, rng: np.random.Generator) -> Sample:
        """A smaller object, standing on the lower frame so that a cut-off base looks natural."""
        spare = round(size / PATCH * rng.uniform(0.2, 0.55))
        chosen = self.objects[rng.integers(len(self.objects))]
        view = whole_view(chosen, size - spare * PATCH, 1.0, rng)
        top, left = rng.integers(spare + 1, size=2)
        top = spare if view.label[-1].any() else top
        margins = np.array([(top, spare - top), (left, spare - left), (0, 0)])
        image, label = np.pad(view.image, PATCH * margins), np.pad(view.label, PATCH * margins[:2])
        return Sample(image, label, np.pad(view.features, margins))

    def _boundary(self, size: int, rng: np.random.Generator) -> Sample:
        span = size * rng.uniform(0.8, 1.6) * rng.uniform(0.85, 1.15, 2)
        angle = rng.uniform(-np.pi, np.pi) if rng.random() < 0.4 else 0.0
        view = anywhere(self.boundaries[rng.integers(len(self.boundaries))], size, span, angle, rng)
        blank = np.zeros_like(view.label)
        return Sample(view.image, cv2.merge([blank, blank, view.label]), view.features)
