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
DECAY = 0.3
CLOSEST_WIDTH = 0.02
"""Candidates whose errors differ by less than about this share the title of closest."""
CONTRAST = 3.0
NEWTON_STEPS = 8


class Lesson(NamedTuple):
    """One pool of candidates: their features (n, k) and their true errors."""

    features: Floats
    errors: Floats

    @property
    def scores(self) -> Array:
        """What each candidate deserves."""
        return 1 - np.minimum(self.errors, 1)


def _softmax(values: Array) -> Array:
    odds: Array = np.exp(values - values.max())
    return np.asarray(odds / odds.sum())


def _leading(scores: Array) -> Array:
    """Weights that pick out the few candidates that could come first."""
    return _softmax(scores / 0.05)


def _loss_slopes(outputs: Array, lesson: Lesson) -> Array:
    """The gradient at the two outputs for one pool.

    The score has a cross-entropy term, which calibrates it, and a term on its differences among
    the leading candidates, which orders them. The chance of being closest is a softmax.
    """
    scores = sigmoid(outputs[:, 0])
    leading, residual = _leading(scores), scores - lesson.scores
    calibration = (leading + 1 / len(scores)) * residual
    order = CONTRAST * leading * (residual - leading @ residual)
    closest = _softmax(outputs[:, 1]) - _softmax(-lesson.errors / CLOSEST_WIDTH)
    return np.stack([calibration + order, 0.1 * closest], axis=1)


def _activations(layers: list[Array], inputs: Array) -> list[Array]:
    """The inputs, each hidden layer's values, and the outputs."""
    values = [inputs]
    for weights in layers[:-1]:
        values.append(np.maximum(values[-1] @ weights[:-1] + weights[-1], 0))
    return [*values, values[-1] @ layers[-1][:-1] + layers[-1][-1]]


def _gradients(layers: list[Array], inputs: Array, batch: Sequence[Lesson]) -> list[Array]:
    *values, outputs = _activations(layers, inputs)
    pools = np.split(outputs, np.cumsum([len(lesson.errors) for lesson in batch])[:-1])
    slopes = np.concatenate(list(map(_loss_slopes, pools, batch)))
    gradients: list[Array] = []
    for weights, value in zip(layers[::-1], values[::-1], strict=True):
        gradients.insert(0, np.vstack([value.T @ slopes, slopes.sum(axis=0)]))
        slopes = (slopes @ weights[:-1].T) * (value > 0)
    return gradients


def _calibrate(layers: list[Array], lessons: Sequence[Lesson]) -> None:
    """Stretch and shift the score's logit, which the noise has drawn toward its mean."""
    pools = [_activations(layers, lesson.features)[-1][:, 0] for lesson in lessons]
    weights = np.concatenate([_leading(sigmoid(pool)) + 1 / len(pool) for pool in pools])
    targets = np.concatenate([lesson.scores for lesson in lessons])
    rows = np.column_stack([np.concatenate(pools), np.ones(len(targets))])
    line = unchanged = np.array([1.0, 0.0])
    for _ in range(NEWTON_STEPS):
        scores = sigmoid(rows @ line)
        # The pull toward no change keeps the fit finite on a handful of pools.
        slope = rows.T @ (weights * (scores - targets)) + (line - unchanged)
        curvature = (rows.T * (weights * scores * (1 - scores))) @ rows + np.eye(2)
        line = line - np.linalg.solve(curvature, slope)
    layers[-1][:, 0] *= line[0]
    layers[-1][-1, 0] += line[1]


def train(lessons: Sequence[Lesson], noise: float, seed: int = 0) -> list[Floats]:
    """Each layer's weights, with its biases as the last row. The first takes raw features.

    `noise` is added to the standardized features, which keeps the fit smooth.
    """
    rng, rows = np.random.default_rng(seed), np.concatenate([x.features for x in lessons])
    mean, spread = rows.mean(axis=0), rows.std(axis=0) + np.float32(0.01)
    layers = [
        rng.normal(0, inputs**-0.5, (inputs + 1, outputs)).astype(np.float32)
        for inputs, outputs in pairwise((len(mean), *HIDDEN, 2))
    ]
    moments = [np.zeros((2, *weights.shape), np.float32) for weights in layers]
    jitters = rng.normal(0, noise, (100_000, len(mean))).astype(np.float32)
    steps = max(EPOCHS * len(lessons) // POOLS_A_STEP, FEWEST_STEPS)
    for step in range(steps):
        batch = [lessons[i] for i in rng.integers(len(lessons), size=POOLS_A_STEP)]
        # One draw a pool: noise within a pool would drown the small differences that order it.
        draws = jitters[rng.integers(len(jitters), size=POOLS_A_STEP)]
        inputs = [(x.features - mean) / spread + draw for x, draw in zip(batch, draws, strict=True)]
        rate = RATE * min((step + 1) / 100, 1 - step / steps)
        gradients = _gradients(layers, np.concatenate(inputs), batch)
        for weights, (first, second), gradient in zip(layers, moments, gradients, strict=True):
            first += 0.1 * (gradient - first)
            second += max(0.01, 1 / (step + 1)) * (gradient**2 - second)
            weights -= rate * (first / (np.sqrt(second) + 1e-6) + DECAY * weights)
    layers[0][:-1] /= spread[:, None]
    layers[0][-1] -= mean @ layers[0][:-1]
    _calibrate(layers, lessons)
    return layers
