"""Estrada and Jepson's search over locally normalized affinities (2004), on the shared tangents."""

import numpy as np

from rimline.arrays import Floats, Indices
from rimline.grouping.graph import Graph
from rimline.options import Options
from rimline.rivals._depth_first import Search
from rimline.rivals.fragments import LEAST_AREA, Gaps, gaps_between, strong_nodes

TANGENTS = 220
NEIGHBOURS = 20
WIDEST_GAP = 48
# An affinity falls by a factor of e over this many pixels of gap, or this much bending.
GAP_SCALE, BENDING_SCALE = 10, 1 / 3
# Added to every affinity, so that a tangent with only poor neighbours prefers none of them.
BACKGROUND = 0.02
TAU = 1.1
# The least share of its convex hull that a contour, or a part of one, must fill.
COMPACTNESS = 0.4
# Contours compete with each other if their bounding boxes agree within this share of the picture.
SAME_BOX = 0.06
# Segments that the search may look at.
WORK = 10_000_000
# Loops returned for each contour wanted. The aggregator drops those that are much like another.
SURPLUS = 10


def find(graph: Graph, options: Options) -> list[tuple[Floats, float]]:
    """Simple polygons in the graph's pixels, best first, each with its quality from 0 to 1."""
    ends = strong_nodes(graph, TANGENTS)
    if not len(ends):
        return []
    links = likely_links(gaps_between(ends, graph, NEIGHBOURS, WIDEST_GAP))
    picture, cell = graph.shape[0] * graph.shape[1], SAME_BOX * max(graph.shape)
    search = Search(ends, links, COMPACTNESS, LEAST_AREA * picture, picture, cell)
    search.run(WORK)
    loops = search.best(SURPLUS * options.contours)
    return [(ends[nodes].reshape(-1, 2), quality) for nodes, quality in loops]


def likely_links(gaps: Gaps) -> Indices:
    """Each node's links with more than τ times an even share of its affinity, best first.

    Normalizing at each node is what keeps the search narrow in clutter and open in empty places.
    """
    closeness = np.exp(-gaps.widths / GAP_SCALE - gaps.bending / BENDING_SCALE)
    affinities = (closeness + BACKGROUND) * (gaps.links >= 0)
    cut = TAU / NEIGHBOURS * affinities.sum(axis=1, keepdims=True)
    order = np.argsort(-affinities, axis=1, kind="stable")
    return np.take_along_axis(np.where(affinities > cut, gaps.links, -1), order, axis=1)
