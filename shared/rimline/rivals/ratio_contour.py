"""Ratio Contour (Wang, Kubota, Siskind and Wang 2005), on the shared tangents."""

import math

import cv2
import numpy as np

from rimline.arrays import Floats
from rimline.grouping.graph import Graph
from rimline.options import Options
from rimline.polygons import finished
from rimline.rivals.cycles import Cycles, Links
from rimline.rivals.fragments import LEAST_AREA, Gaps, gaps_between, strong_nodes

TANGENTS = 240
NEIGHBOURS = 20
WIDEST_GAP = 48
# The cost of squared curvature, where a pixel of gap costs 1.
STIFFNESS = 40
# Links that cost more are hairpin turns. They would only slow the matching.
DEAREST = 70
# Cycles sought for each contour wanted: some are too small, and some are much like another.
ROUNDS = 3
# The share of a reported contour's tangents that later ones may not use, weakest first.
RETIRED = 0.1


def find(graph: Graph, options: Options) -> list[tuple[Floats, float]]:
    """Simple polygons in the graph's pixels, best first, each with 1 / (1 + its ratio)."""
    ends = strong_nodes(graph, TANGENTS)
    if not len(ends):
        return []
    links = links_of(gaps_between(ends, graph, NEIGHBOURS, WIDEST_GAP))
    cycles, found = Cycles(len(ends) // 2, links), []
    height, width = graph.shape
    for _ in range(ROUNDS * options.contours):
        if (cycle := cycles.best()) is None:
            break
        chain, retired = ends[cycle.exits].reshape(-1, 2), np.sort(cycle.exits) // 2
        if cv2.contourArea(chain) >= LEAST_AREA * width * height:
            retired = retired[-math.ceil(RETIRED * len(retired)) :]
            # A cycle in the graph may cross itself in the picture. Its largest loop is kept.
            if (polygon := finished([chain], (1, 1), (width, height))[0]) is not None:
                found.append((polygon.astype(np.float32), 1 / (1 + cycle.ratio)))
        cycles.remove(retired)
    return found


def links_of(gaps: Gaps) -> Links:
    """An end has the number of the node whose head it is, so a node's tail is `node ^ 1`."""
    costs = gaps.widths + STIFFNESS * gaps.bending
    nodes, columns = np.nonzero((gaps.links >= 0) & (costs < DEAREST))
    ends = np.sort(np.column_stack([nodes, gaps.links[nodes, columns] ^ 1]), axis=1)
    _, first = np.unique(ends @ (len(gaps.links), 1), return_index=True)
    at = nodes[first], columns[first]
    return Links(ends[first].astype(np.int32), costs[at], gaps.lengths[at])
