"""Rough outlines of parts and neighbours, as further candidates for the first spatial priors.

The search keeps the most probable paths, so it passes over a ball that lies on a racket even when
the ball's outline is clear. Merging regions finds it, and the next scale's search outlines it.
"""

import numpy as np

from rimline.curves import Curves
from rimline.detectors.network import BOUNDARY, FIGURE, OUTLINE
from rimline.grouping import _regions
from rimline.grouping.graph import Graph
from rimline.grouping.search import Candidates

FLOOR = 0.04
"""Boundary energy below which the map counts as flat."""
LEAST_AREA = 0.003
LEAST_GROWTH = 0.04
"""A region that grows by less than this share at its next join is only a variant of that one."""
BACKGROUND = 0.3
"""The weight of a region with no figure in it."""
ALL_GAP = np.array([0, 1], np.float32)
"""The measures of an outline that is not made of tangents."""


def region_candidates(graph: Graph, count: int) -> Candidates:
    """The regions with the strongest borders, those within the figure first."""
    planes = graph.scene.planes
    energy = np.maximum(planes[..., OUTLINE], planes[..., BOUNDARY])
    labels, leaves = _regions.basins(energy, FLOOR)
    parents, strengths = _regions.merge(labels, energy, leaves)
    area, figure = _regions.totals(labels, planes[..., FIGURE], parents)
    fit = (area >= LEAST_AREA * labels.size) & (area[parents] >= (1 + LEAST_GROWTH) * area)
    merit = fit * strengths * (BACKGROUND + figure / area)
    chosen = np.argsort(-merit, kind="stable")[: min(count, fit.sum())]
    curves = Curves.of([_regions.outline(labels, parents, region) for region in chosen])
    zoom = graph.shape[1] / labels.shape[1], graph.shape[0] / labels.shape[0]
    return Candidates(curves.scaled(*zoom), np.tile(ALL_GAP, (len(chosen), 1)))
