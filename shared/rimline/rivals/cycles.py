"""The alternating cycle with the least ratio of cost to length (Wang et al. 2005).

Fragment i has the ends 2i and 2i + 1. A cycle runs along a fragment, over a link, along another
fragment, and so on, and uses no fragment twice.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rimline.arrays import Array, Doubles, Indices
from rimline.rivals._matching import Matcher

# Weights are rounded to whole multiples of 1 over this, since matching compares them exactly.
RESOLUTION = 2**30


class Links(NamedTuple):
    """Each link once. Its cost and length include half those of its two fragments."""

    ends: Indices
    """(m, 2), on different fragments."""
    costs: Doubles
    lengths: Doubles


class Cycle(NamedTuple):
    ratio: float
    exits: list[int]
    """The end at which it leaves each of its fragments, in order."""
    links: Array


class Cycles:
    """Finds the best cycle again and again, as fragments are taken away."""

    def __init__(self, fragments: int, links: Links) -> None:
        self.links, self.usable = links, np.ones(len(links.costs), bool)
        self.seen: list[Cycle] = []
        self.vertices = np.arange(2 * fragments, dtype=np.int32)
        # Every edge from both ends, sorted. A fragment's own edge has the link number -1.
        sources = np.concatenate([self.vertices, *links.ends.T])
        others = np.concatenate([self.vertices ^ 1, *links.ends.T[::-1]])
        numbers = np.concatenate([np.full(2 * fragments, -1), *[np.arange(len(links.costs))] * 2])
        order = np.lexsort((others, sources))
        self.sources, self.others, self.numbers = sources[order], others[order], numbers[order]
        self.keys = self.sources.astype(np.int64) * len(self.vertices) + self.others

    def remove(self, fragments: Array) -> None:
        self.usable &= ~np.isin(self.links.ends // 2, fragments).any(axis=1)
        self.seen = [cycle for cycle in self.seen if self.usable[cycle.links].all()]

    def best(self) -> Cycle | None:
        """Ask for cycles below the best ratio known, until there are none."""
        if not self.usable.any():
            return None
        known = min(self.seen, key=_ratio, default=None)
        while True:
            bound = known.ratio if known else (self.links.costs / self.links.lengths).max() + 1
            found = self._below(bound)
            better = min(found, key=_ratio, default=None)
            if better is None or better.ratio >= bound:
                return known
            self.seen += found
            known = better

    def _below(self, bound: float) -> Sequence[Cycle]:
        """Disjoint cycles whose cost is under `bound` times their length, if any cycle's is.

        The fragments themselves are a perfect matching of weight 0. Any other perfect matching
        differs from it by alternating cycles, so the lightest one shows the negative ones.
        """
        weights = np.ceil(RESOLUTION * (self.links.costs - bound * self.links.lengths))
        kept = np.append(self.usable, True)[self.numbers]
        starts = self.sources[kept].searchsorted(np.arange(len(self.vertices) + 1))
        edge_weights = np.append(weights, 0).astype(np.int64)[self.numbers[kept]]
        mates = Matcher(starts.astype(np.int32), self.others[kept], edge_weights).solve()
        moved = np.flatnonzero(mates != self.vertices ^ 1)
        left, cycles = dict(zip(moved.tolist(), mates[moved].tolist(), strict=True)), []
        while left:
            exits, end = [], next(iter(left))
            while end in left:
                exits.append(end)
                del left[entry := left.pop(end)]
                end = entry ^ 1
            links = self.numbers[
                self.keys.searchsorted(np.multiply(exits, len(mates)) + mates[exits])
            ]
            ratio = self.links.costs[links].sum() / self.links.lengths[links].sum()
            cycles.append(Cycle(float(ratio), exits, links))
        return cycles


def _ratio(cycle: Cycle) -> float:
    return cycle.ratio
