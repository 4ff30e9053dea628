"""The aggregator's choice among a scale's candidates."""

import numpy as np

from rimline.arrays import Floats
from rimline.ranking._selection import cover
from rimline.ranking.features import Pool

DUPLICATE = 0.35
"""Eq. 3 between two contours whose intersection over union is about 0.7."""
SIMILAR = 0.05
COPY = 0.02
DOUBT = 0.7
"""A power that flattens the chances: photos surprise more often than the training set says."""
FEW = 5
FEW_WEIGHT = 0.3
"""How much the best of the first FEW contours counts, beside the best of them all."""
SPACINGS = (COPY, 0.04, 0.08, 0.16)


def best_unlike(pool: Pool, scores: Floats, count: int) -> list[int]:
    """The best-scoring contours, without the near-duplicates of better ones.

    If that leaves the result short, contours that differ less make up the number.
    """
    chosen: list[int] = []
    nearest, order = np.full(len(scores), np.inf), np.argsort(-scores, kind="stable").tolist()
    for apart in (DUPLICATE, SIMILAR) if pool.graph.final else (DUPLICATE,):
        for index in order:
            if nearest[index] >= apart and len(chosen) < count:
                chosen.append(index)
                nearest = np.minimum(nearest, pool.distances[index])
    return chosen


def best_cover(
    pool: Pool, chances: Floats, chosen: list[int], count: int, apart: float = COPY
) -> list[int]:
    """Add the contours that most lower the expected error of the best one chosen.

    Candidate j stands in for the unknown object with probability `chances[j]`. A copy of a
    chosen contour gains nothing, so wholes, parts and neighbours come before it.
    """
    distances, chosen = pool.distances, list(dict.fromkeys(chosen))[:count]
    nearest = distances[chosen].min(axis=0)
    return chosen + cover(distances, chances**DOUBT, nearest, count - len(chosen), apart)


def best_list(
    pool: Pool, scores: Floats, chances: Floats, chosen: list[int], count: int
) -> list[int]:
    """`best_cover` for a result, which people read from the top.

    Variants of the best contour score nearly as well as it does, and so push other readings of the
    photo down the list. Where those readings are likely enough, the variants are thinned out.
    """
    weights = chances**DOUBT

    def expected_error(members: list[int]) -> float:
        distances = pool.distances[sorted(members, key=lambda index: -scores[index])]
        return float(weights @ (distances.min(axis=0) + FEW_WEIGHT * distances[:FEW].min(axis=0)))

    covers = (best_cover(pool, chances, chosen, count, apart) for apart in SPACINGS)
    return min(covers, key=expected_error)
