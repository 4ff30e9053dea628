"""Training the ranking's perceptron with Adam."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rimline.arrays import Array, Floats
from rimline.planes import sigmoid

HIDDEN = (48, 24)
POOLS_A_STEP = 8
EPOCHS = 8
FEWEST_STEPS = 1000
RATE = 4e-3
DECAY = 0.1
NOISE = 0.4
"""Added to the standardized features, which keeps the fit smooth on a few hundred images."""
CLOSEST_WIDTH = 0.02
"""Candidates whose errors differ by less than about this share the title of closest."""
CONTRAST = 3.0


class Lesson(NamedTuple):
    """One pool of candidates: their features (n, k) and their true errors."""

    features: Floats
    errors: Floats


def _softmax(values: Array) -> Array:
    odds: Array = np.exp(values - values.max())
    return np.asarray(odds / odds.sum())


def _loss_slopes(outputs: Array, errors: Floats) -> Array:
    """The gradient at the two outputs for one pool.

    The score has a cross-entropy term, which calibrates it, and a term on its differences among
    the leading candidates, which orders them. The chance of being closest is a softmax.
    """
    scores, target = sigmoid(outputs[:, 0]), 1 - np.minimum(errors, 1)
    leading, residual = _softmax(scores / 0.05), scores - target
    calibration = (leading + 1 / len(errors)) * residual
    order = CONTRAST * leading * (residual - leading @ residual)
    closest = _softmax(outputs[:, 1]) - _softmax(-errors / CLOSEST_WIDTH)
    return np.stack([calibration + order, 0.1 * closest], axis=1)


def _gradients(layers: list[Array], inputs: Array, batch: Sequence[Lesson]) -> list[Array]:
    values = [inputs]
    for weights in layers[:-1]:
        values.append(np.maximum(values[-1] @ weights[:-1] + weights[-1], 0))
    outputs = values[-1] @ layers[-1][:-1] + layers[-1][-1]
    pools = np.split(outputs, np.cumsum([len(lesson.errors) for lesson in batch])[:-1])
    slopes = np.concatenate(list(map(_loss_slopes, pools, (b.errors for b in batch))))
    gradients: list[Array] = []
    for weights, value in zip(layers[::-1], values[::-1], strict=True):
        gradients.insert(0, np.vstack([value.T @ slopes, slopes.sum(axis=0)]))
        slopes = (slopes @ weights[:-1].T) * (value > 0)
    return gradients


def train(lessons: Sequence[Lesson], seed: int = 0) -> list[Floats]:
    """Each layer's weights, with its biases as the last row. The first takes raw features."""
    rng, rows = np.random.default_rng(seed), np.concatenate([x.features for x in lessons])
    mean, spread = rows.mean(axis=0), rows.std(axis=0) + np.float32(0.01)
    layers = [
        rng.normal(0, inputs**-0.5, (inputs + 1, outputs)).astype(np.float32)
        for inputs, outputs in pairwise((len(mean), *HIDDEN, 2))
    ]
    moments = [np.zeros((2, *weights.shape), np.float32) for weights in layers]
    noise = rng.normal(0, NOISE, (100_000, len(mean))).astype(np.float32)
    steps = max(EPOCHS * len(lessons) // POOLS_A_STEP, FEWEST_STEPS)
    for step in range(steps):
        batch = [lessons[i] for i in rng.integers(len(lessons), size=POOLS_A_STEP)]
        # One draw a pool: noise within a pool would drown the small differences that order it.
        draws = noise[rng.integers(len(noise), size=POOLS_A_STEP)]
        inputs = [(x.features - mean) / spread + draw for x, draw in zip(batch, draws, strict=True)]
        rate = RATE * min((step + 1) / 100, 1 - step / steps)
        gradients = _gradients(layers, np.concatenate(inputs), batch)
        for weights, (first, second), gradient in zip(layers, moments, gradients, strict=True):
            first += 0.1 * (gradient - first)
            second += max(0.01, 1 / (step + 1)) * (gradient**2 - second)
            weights -= rate * (first / (np.sqrt(second) + 1e-6) + DECAY * weights)
    layers[0][:-1] /= spread[:, None]
    layers[0][-1] -= mean @ layers[0][:-1]
    return layers
