"""The learned ranking: a small perceptron from a contour's features to its predicted error."""

import numpy as np

from rimline.arrays import Floats
from rimline.model import Model
from rimline.options import Cues
from rimline.planes import sigmoid
from rimline.ranking._ranker import layer
from rimline.ranking.features import Pool

LAYERS = 3
CAUTION = 0.15
FAVOUR = 0.1


def rank(pool: Pool, model: Model, cues: Cues) -> tuple[Floats, Floats]:
    """`predict` for a pool, with its scores drawn toward what the network itself says.

    A perceptron fitted on a thousand photos overrules the network too readily on unfamiliar
    ones. And of two equally well outlined objects, users expect the larger and more salient first.
    """
    scores, chances = predict(pool.features(), model, cues)
    if cues == "learned":
        scores = scores * np.exp(-CAUTION * pool.dissent - FAVOUR * (1 - pool.prominence))
    return scores, chances


def predict(features: Floats, model: Model, cues: Cues) -> tuple[Floats, Floats]:
    """Each candidate's score, and the chance that it is the one closest to the object.

    A score is one minus the expected Eq. 3 error, where errors above 1 count as 1.
    """
    values = features
    for index in range(LAYERS):
        values = layer(np.maximum(values, 0) if index else values, model[f"ranking/{cues}/{index}"])
    odds = np.exp(values[:, 1] - values[:, 1].max())
    return sigmoid(values[:, 0]), odds / odds.sum()
