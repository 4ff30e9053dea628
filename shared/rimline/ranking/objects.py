"""Which candidates are the photo's separate objects, rather than rival outlines of one."""

import numpy as np

from rimline.arrays import Array, Floats
from rimline.detectors.network import FIGURE, OUTLINE
from rimline.ranking.features import Pool

SHARED_AT_MOST = 0.15
LEAST_SCORE = 0.35
LEAST_PART = 0.15
"""Of two objects that touch, the smaller has at least this share of their area."""
LEAST_TOGETHER = 0.85
FAINT = 0.15
UNSUPPORTED_AT_MOST = 0.05
"""The share of an object's outline that may cut through the figure where no outline is seen."""


def separate_objects(pool: Pool, scores: Floats) -> list[int]:
    """The best contour, and each further good one that lies outside those before it.

    A contour round objects that touch gives way to theirs.
    """
    shared = np.maximum(pool.covered, pool.covered.T) > SHARED_AT_MOST
    (on, _, outside), _ = pool.support
    unsupported = ((outside[FIGURE] > 0.5) & (on[OUTLINE] < FAINT)).mean(axis=1)
    outlined = unsupported <= UNSUPPORTED_AT_MOST
    objects: list[int] = []
    free = np.ones(len(scores), bool)
    while free.any():
        best = int(np.where(free, scores, -1).argmax())
        if objects and scores[best] < LEAST_SCORE:
            break
        wholes = [best]
        while wholes:
            if pair := _best_pair(pool, wholes[-1], outlined, shared, scores):
                wholes[-1:] = pair
            else:
                objects.append(wholes.pop())
        free &= ~shared[best]
    return objects


def _best_pair(pool: Pool, whole: int, outlined: Array, shared: Array, scores: Floats) -> list[int]:
    """Two fully outlined contours that make up `whole` between them, if there are any."""
    share = pool.covered[whole]
    inside = pool.covered[:, whole] >= 1 - SHARED_AT_MOST
    parts = np.flatnonzero(outlined & inside & (share >= LEAST_PART) & (share <= 1 - LEAST_PART))
    together = share[parts, None] + share[parts]
    fits = (together >= LEAST_TOGETHER) & ~shared[np.ix_(parts, parts)]
    if not fits.any():
        return []
    merit = np.where(fits, together + scores[parts, None] + scores[parts], -1)
    return [int(parts[index]) for index in np.unravel_index(merit.argmax(), merit.shape)]
