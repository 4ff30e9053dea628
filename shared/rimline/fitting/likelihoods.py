"""Turning labelled cue values into the tables of Eq. 2."""

from dataclasses import dataclass, field

import numpy as np

from rimline.arrays import Array, Doubles, Floats
from rimline.errors import RimlineError
from rimline.planes import sigmoid

KNOTS = 25
FEWEST_EXAMPLES = 50
FEWEST_AT_A_KNOT = 200
BACKFITS = 12
STIFFNESS = 30.0


@dataclass
class Tally:
    """Cue values (k, n), kept as the index of their nearest knot, and which are on a contour."""

    knots: list[Array] = field(default_factory=list)
    labels: list[Array] = field(default_factory=list)

    def add(self, cues: Floats, on: Array) -> None:
        self.knots.append(np.rint(cues.clip(0, 1) * (KNOTS - 1)).astype(np.uint8))
        self.labels.append(on)

    def tables(self, *, jointly: bool) -> dict[str, Array]:
        """The distributions `on` and `off` a contour (k, KNOTS), and what `Likelihoods` reads.

        The paper treats cues as independent. The network's maps are far from it, so `jointly`
        adjusts the log ratios until their sum is calibrated.
        """
        labels = np.concatenate([np.empty(0, bool), *self.labels])
        if min(labels.sum(), (~labels).sum()) < FEWEST_EXAMPLES:
            raise RimlineError("too few edges lie on the true outlines to fit; give more images")
        knots = np.concatenate(self.knots, axis=1)
        on, off = (_distributions(knots[:, side]) for side in (labels, ~labels))
        odds = np.log(labels.mean() / (1 - labels.mean()))
        ratios = _backfit(knots, labels, odds) if jointly else np.log(on / off)
        for table, row in zip(ratios, knots, strict=True):  # Rare values take their neighbours'.
            counts = np.bincount(row, minlength=KNOTS)
            seen = np.flatnonzero(counts >= min(FEWEST_AT_A_KNOT, counts.max()))
            table[:] = np.interp(np.arange(KNOTS), seen, table[seen])
        tables = {"on": on, "off": off, "log_ratios": ratios, "log_prior_odds": odds}
        return {name: np.asarray(table, np.float32) for name, table in tables.items()}


def _distributions(knots: Array) -> Doubles:
    counts = np.stack([np.bincount(row, minlength=KNOTS) for row in knots]).astype(float)
    counts += 1e-4 * knots.shape[1]
    padded = np.pad(counts, ((0, 0), (1, 1)), mode="edge")
    smooth: Doubles = padded[:, :-2] + 6 * counts + padded[:, 2:]
    return np.asarray(smooth / smooth.sum(axis=1, keepdims=True))


def _backfit(knots: Array, labels: Array, odds: float) -> Doubles:
    """An additive logistic model: Newton steps on one table at a time, kept smooth by a penalty."""
    steps = np.diff(np.eye(KNOTS), axis=0)
    penalty = STIFFNESS * steps.T @ steps + 0.1 * np.eye(KNOTS)
    ratios, total = np.zeros((len(knots), KNOTS)), np.full(len(labels), odds)
    for _ in range(BACKFITS):
        for table, row in zip(ratios, knots, strict=True):
            p = sigmoid(total)
            slope = np.bincount(row, labels - p, KNOTS) - penalty @ table
            bend = np.diag(np.bincount(row, p * (1 - p), KNOTS)) + penalty
            change = np.linalg.solve(bend, slope).clip(-1, 1)
            table += change
            total += change[row]
    return ratios
