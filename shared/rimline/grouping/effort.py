"""The settings that the paper leaves open, as chosen on the training sets for each kind of cue."""

from typing import NamedTuple

import numpy as np

from rimline.arrays import Floats, Indices
from rimline.options import Options


class Effort(NamedTuple):
    """Lengths are pixels of the scale at hand."""

    coarsest: int
    """The pyramid ends at the last scale whose long side is at least this."""
    neighbours: int
    """Nodes from which each node's M continuations are chosen."""
    least_area: float
    """Of a contour, as a share of the picture."""
    tolerance: float
    """Within a run, contours whose areas and centres differ by less than this share are one."""
    free_contours: int
    guided_contours: int
    """Contours that a run returns."""
    finer_share: float
    guided_share: float
    """The shares of K kept by a free run past the coarsest scale, and by a guided run."""
    corridor: float
    longest_gap: float = 12
    guided_neighbours: int = 8
    ridge_floor: float = 0.15
    """The weakest ridge that gets tangents."""
    readings: tuple[float, ...] = (1, 0.5, 0.25, 0.25)
    """The share of a free run's paths and contours that each reading of the cues gets.

    A reading with no share still serves the guided runs.
    """
    variety: float = 0
    """See `search.Limits`."""
    regions: int = 0
    """Merged regions that compete with the coarsest scale's contours to be priors."""
    least_log_odds: float = -6

    def likely_nodes(self, log_odds: Floats) -> Indices:
        """Those that are worth a search under any of some readings (readings, n) of their cues."""
        return np.flatnonzero(log_odds.max(axis=0) > self.least_log_odds).astype(np.int32)


EDGES = Effort(
    coarsest=30,
    neighbours=18,
    least_area=0.01,
    tolerance=0.1,
    free_contours=80,
    guided_contours=2,
    finer_share=0.5,
    guided_share=0.1,
    corridor=7,
)
RIDGES = EDGES._replace(
    coarsest=50, neighbours=12, free_contours=150, finer_share=0.4, guided_share=0.05
)
NETWORK = Effort(
    coarsest=90,
    neighbours=7,
    least_area=0.002,
    tolerance=0.025,
    free_contours=80,
    guided_contours=1,
    finer_share=0.05,
    guided_share=0.015,
    corridor=3,
    guided_neighbours=5,
    ridge_floor=0.22,
    variety=0.12,
    readings=(1, 0.25, 0.25),
    regions=30,
    least_log_odds=-5,
)


def effort_for(options: Options) -> Effort:
    if options.cues == "learned":
        return NETWORK
    return EDGES if options.follows_edges else RIDGES
