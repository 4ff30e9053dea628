"""The aggregator's choice at a scale that only refines the contours already chosen."""

import numpy as np

from rimline.arrays import Floats
from rimline.curves import Curves
from rimline.grouping.graph import Graph
from rimline.grouping.search import Candidates
from rimline.ranking.features import Pool

SAME_OUTLINE = 0.2
"""Eq. 3 past which a candidate is another reading of the photo, and not a finer form of a prior."""


def refined(graph: Graph, found: Candidates, priors: list[Floats]) -> list[Floats]:
    """For each prior the closest candidate, or the prior itself if none is a form of it.

    A candidate serves only the prior that it is closest to, so that no two come out the same.
    """
    count, chains = len(priors), [*priors, *found.curves.each()]
    both = Candidates(Curves.of(chains), np.zeros((len(chains), 2), np.float32))
    distances = Pool(graph, both).distances[:count]
    theirs = distances.argmin(axis=0) == np.arange(count)[:, None]
    distances = np.where(theirs, distances, np.inf)
    distances[:, :count] = np.where(np.eye(count), SAME_OUTLINE, np.inf)
    return [chains[index] for index in distances.argmin(axis=1)]
