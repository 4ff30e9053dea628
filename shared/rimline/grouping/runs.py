"""The two kinds of grouping run of section 5: free, and guided by a spatial prior."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from rimline.arrays import Floats, Indices
from rimline.grouping import _links
from rimline.grouping.cues import Likelihoods, link_log_posteriors, log_posterior
from rimline.grouping.graph import Graph
from rimline.grouping.prior import corridor, fourier_outline
from rimline.grouping.pyramid import Shape
from rimline.grouping.search import Candidates, Limits, Nodes, search
from rimline.model import Model
from rimline.options import Options


class Effort(NamedTuple):
    """What the paper leaves open about a run. Lengths are pixels of the run's scale."""

    neighbours: int
    """Nodes from which each node's M continuations are chosen."""
    longest_gap: float
    least_area: float
    """As a share of the picture."""
    free_contours: int
    guided_contours: int
    guided_share: int
    """A guided run keeps K over this many paths: its corridor holds few tangents."""
    corridor: float
    tolerance: float
    crowd: int
    laps: float
    fine_share: int
    fine_longest: float


LEARNED = Effort(9, 12, 0.002, 70, 3, 50, 4, 0.03, 1, 2.5, 8, 300)
CLASSICAL = Effort(24, 12, 0.01, 60, 6, 4, 6, 0.1, 2, 5, 1, 1e9)
READING_SHARES = (1, 0.5, 0.25)
LEAST_OF_PRIOR = 0.4
"""A guided run ignores loops smaller than this share of its prior."""


def effort_for(options: Options) -> Effort:
    return LEARNED if options.cues == "learned" else CLASSICAL


def neighbours(ends: Floats, tangents: Indices, shape: Shape, effort: Effort) -> Indices:
    return _links.nearest(ends, tangents, *shape, effort.neighbours, effort.longest_gap)


def free_run(graph: Graph, options: Options, model: Model) -> Candidates:
    effort, tangents = effort_for(options), graph.nodes // 2
    links = neighbours(graph.ends, tangents, graph.shape, effort)
    binary = Likelihoods.named(model, options.cues, "binary")
    link_log_p = link_log_posteriors(graph.ends, graph.tones, links, binary)
    limits = Limits(
        -(-options.hypotheses // (1 if graph.coarsest else effort.fine_share)),
        options.continuations,
        effort.crowd,
        least_area=effort.least_area * graph.shape[0] * graph.shape[1],
        longest=min(effort.laps * sum(graph.shape), 1e9 if graph.coarsest else effort.fine_longest),
        contours=max(effort.free_contours, options.contours),
        tolerance=effort.tolerance,
    )
    readings = log_posterior(graph.log_odds if graph.coarsest else graph.log_odds[:1])
    found = [
        search(
            Nodes(graph.ends, tangents, log_p, links, link_log_p),
            limits._replace(
                hypotheses=math.ceil(share * limits.hypotheses),
                contours=math.ceil(share * limits.contours),
            ),
        )
        for log_p, share in zip(readings, READING_SHARES, strict=False)
    ]
    return Candidates.pooled(found)


def guided_run(graph: Graph, prior: Floats, options: Options, model: Model) -> Candidates:
    """A run with the distance and angle to `prior`, in the graph's pixels, as further unary cues.

    Beyond a corridor their likelihood ratio is negligible, so only the nodes in it take part.
    Each may be followed by the next few along the prior, however wide the gap.
    """
    effort, outline = effort_for(options), fourier_outline(prior, options.coefficients)
    near = corridor(graph.ends, outline, effort.corridor)
    ends, tones = graph.ends.take(near.nodes, axis=0), graph.tones.take(near.nodes, axis=0)
    spatial = Likelihoods.named(model, options.cues, "prior")
    log_p = log_posterior(graph.best_log_odds[near.nodes] + spatial.log_odds(near.cues))
    links = _links.following(near.tails, near.heads, near.perimeter, effort.neighbours * 2 // 3)
    binary = Likelihoods.named(model, options.cues, "binary")
    link_log_p = link_log_posteriors(ends, tones, links, binary)
    limits = Limits(
        -(-options.hypotheses // effort.guided_share),
        options.continuations,
        effort.crowd,
        least_area=max(LEAST_OF_PRIOR * cv2.contourArea(outline), 1),
        longest=3 * near.perimeter,
        contours=effort.guided_contours,
        tolerance=effort.tolerance,
    )
    return search(Nodes(ends, graph.nodes[near.nodes] // 2, log_p, links, link_log_p), limits)
