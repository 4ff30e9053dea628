"""Fitting Pb: its textons, and the logistic regression that combines its gradients."""

from collections.abc import Sequence

import cv2
import numpy as np

from rimline.arrays import Array, Floats
from rimline.detectors import pb
from rimline.detectors.half_discs import smooth_across
from rimline.detectors.oriented import resized_stack, strongest
from rimline.detectors.ridges import find_ridges
from rimline.detectors.textons import TEXTONS, responses
from rimline.fitting.boundary_examples import Example, logistic_regression, spaced_sample
from rimline.planes import bounded, resized

TEXTON_SAMPLES = 100_000
KMEANS_ROUNDS = 30
# Crests are found before the weights are known, with these: brightness, a, b and texture.
FIRST_WEIGHTS = np.array([2, 1, 1, 2], np.float32)
# Pixels between a crest and a person's boundary that still count as agreement.
REACH = 2


def fit_pb(examples: Sequence[Example]) -> dict[str, Array]:
    """The model's arrays under `pb/`."""
    textons = _fit_textons(examples)
    features, votes = zip(*(_on_crests(example, textons) for example in examples), strict=True)
    weights = logistic_regression(np.concatenate(features, axis=1), np.concatenate(votes))
    return {"pb/textons": textons, "pb/weights": weights}


def _fit_textons(examples: Sequence[Example]) -> Floats:
    samples = []
    for example in examples:
        coarse = resized(example.pixels, bounded(example.pixels.shape, pb.COARSE_SIDE))
        found = responses(pb.lab_planes(coarse)[0]).T
        samples.append(found[spaced_sample(len(found), TEXTON_SAMPLES // len(examples))])
    cv2.setRNGSeed(0)
    rounds = (cv2.TERM_CRITERIA_MAX_ITER, KMEANS_ROUNDS, 0)
    labels = np.empty(0, np.int32)
    centres = cv2.kmeans(np.concatenate(samples), TEXTONS, labels, rounds, 1, cv2.KMEANS_PP_CENTERS)
    return np.asarray(centres[2], np.float32)


def _on_crests(example: Example, textons: Floats) -> tuple[Floats, Floats]:
    """The four gradients (4, n) and the votes, where a thin map could place a boundary."""
    shape = example.pixels.shape
    wide = (smooth_across(g, pb.SMOOTHING) for g in pb.wide_gradients(example.pixels, textons))
    gradients = np.stack(
        [pb.brightness_gradient(example.pixels), *(resized_stack(g, shape) for g in wide)]
    )
    best, orientation = strongest(np.tensordot(FIRST_WEIGHTS, gradients, 1))
    ridges = find_ridges(best, -np.inf)
    at = ridges.rows[::4], ridges.columns[::4]
    return gradients[:, orientation[at], *at], example.votes(shape, REACH)[at]
