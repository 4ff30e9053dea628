"""Which candidates are the photo's separate objects, rather than rival outlines of one."""

import numpy as np

from rimline.arrays import Array, Floats
from rimline.detectors.network import FIGURE, OUTLINE
from rimline.ranking.features import Pool

SHARED_AT_MOST = 0.15
LEAST_SCORE = 0.35
LEAST_STEP = 0.3
"""Across a plain object's outline the figure map falls by this much, nearly all the way round."""
NEARLY_ALL = 0.9
LEAST_OF_BEST = 0.1
"""A plain object's area, over that of the best contour."""
LEAST_PART = 0.22
"""Of two objects that touch, the smaller has at least this share of their area."""
LEAST_TOGETHER = 0.85
CLEAR_OUTLINE = 0.5
"""The outline map's mean between two objects. Below it, a cut is likelier a waist or a neck."""
SCORE_CREDIT = 0.25
"""That mean may fall short by this share of the lower score: good objects need less of a line."""


def separate_objects(pool: Pool, scores: Floats, *, learned_cues: bool) -> list[int]:
    """The best contour, and each further good one that lies outside those before it.

    With the network's maps, a contour round objects that touch gives way to theirs; boundary
    energy would be as high inside an object as between two. Plain objects then count whatever
    their scores, which are low for each of many because the ranking expects a photo to have few.
    """
    shared = np.maximum(pool.covered, pool.covered.T) > SHARED_AT_MOST
    objects: list[int] = []
    free = np.ones(len(scores), bool)
    further = scores + (learned_cues and _plain(pool, int(scores.argmax())))
    while free.any():
        best = int(np.where(free, further if objects else scores, -1).argmax())
        if objects and further[best] < LEAST_SCORE:
            break
        wholes = [best]
        while wholes:
            if learned_cues and (pair := _best_pair(pool, wholes[-1], shared, scores)):
                wholes[-1:] = pair
            else:
                objects.append(wholes.pop())
        free &= ~shared[best]
    return objects


def _plain(pool: Pool, best: int) -> Array:
    """Which contours the figure map leaves no doubt about."""
    (_, inside, outside), _ = pool.support
    clear = (inside[FIGURE] - outside[FIGURE] >= LEAST_STEP).mean(axis=1) >= NEARLY_ALL
    return np.asarray(clear & (pool.areas >= LEAST_OF_BEST * pool.areas[best]))


def _best_pair(pool: Pool, whole: int, shared: Array, scores: Floats) -> list[int]:
    """Two contours that make up `whole` and meet along a clear outline, if there are any."""
    share = pool.covered[whole]
    inside = pool.covered[:, whole] >= 1 - SHARED_AT_MOST
    parts = np.flatnonzero(inside & (share >= LEAST_PART) & (share <= 1 - LEAST_PART))
    (on, _, outside), _ = pool.support
    meeting = outside[FIGURE, parts] > 0.5
    needed = CLEAR_OUTLINE - SCORE_CREDIT * np.minimum.outer(scores[parts], scores[parts])

    def paired(values: Array) -> Array:
        return np.asarray(values[:, None] + values)

    seen = paired((on[OUTLINE, parts] * meeting).sum(axis=1))
    fits = seen >= needed * paired(meeting.sum(axis=1))
    fits &= (paired(share[parts]) >= LEAST_TOGETHER) & ~shared[np.ix_(parts, parts)]
    if not fits.any():
        return []
    merit = np.where(fits, paired(share[parts] + scores[parts]), -1)
    return [int(parts[index]) for index in np.unravel_index(merit.argmax(), merit.shape)]
