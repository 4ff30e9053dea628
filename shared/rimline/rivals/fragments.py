"""What both rivals start from: the tangents with boundary energy, and the gaps between them."""

from typing import NamedTuple

import numpy as np

from rimline.arrays import Doubles, Floats, Indices
from rimline.grouping._links import nearest
from rimline.grouping.graph import Graph
from rimline.grouping.tangents import both_ways

# Contours that enclose less than this share of the picture are not reported.
LEAST_AREA = 0.01
LEAST_ENERGY = 0.1


class Gaps(NamedTuple):
    """From each node to its neighbours, all shaped (nodes, neighbours). Padding is `links` -1."""

    links: Indices
    widths: Doubles
    lengths: Doubles
    """Of the way from the middle of one tangent to the middle of the other."""
    bending: Doubles
    """The integral of squared curvature along a cubic between those middles."""


def strong_nodes(graph: Graph, most: int) -> Floats:
    """The paper's pre-filter, as nodes (2n, 4) in the order of `both_ways`, strongest first.

    In a busy picture its threshold rises until `most` tangents are left.
    """
    order = np.argsort(-graph.energy, kind="stable")[:most]
    return both_ways(graph.tangents[order[graph.energy[order] > LEAST_ENERGY]])


def gaps_between(ends: Floats, graph: Graph, neighbours: int, reach: float) -> Gaps:
    tangents = np.arange(len(ends), dtype=np.int32) // 2
    links = nearest(ends, tangents, *graph.shape, neighbours, reach)
    tails, heads = ends.view(np.complex64).astype(complex).T
    runs, middles = heads - tails, (heads + tails) / 2
    widths, chords = abs(tails[links] - heads[:, None]), middles[links] - middles[:, None]
    onto, off = np.angle(chords * runs[:, None].conj()), np.angle(runs[links] * chords.conj())
    lengths = widths + (abs(runs[:, None]) + abs(runs[links])) / 2
    return Gaps(links, widths, lengths, 4 * (onto**2 - onto * off + off**2) / lengths)
