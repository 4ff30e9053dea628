"""The two kinds of grouping run of section 5: free, and guided by a spatial prior."""

import math

import cv2
import numpy as np

from rimline.arrays import Floats, Indices
from rimline.curves import Curves
from rimline.grouping import _links
from rimline.grouping.cues import Likelihoods, link_log_posteriors, log_posterior
from rimline.grouping.effort import Effort, effort_for
from rimline.grouping.graph import Graph
from rimline.grouping.prior import corridor, fourier_outline
from rimline.grouping.pyramid import Shape
from rimline.grouping.regions import region_candidates
from rimline.grouping.search import Candidates, Limits, Nodes, search
from rimline.model import Model
from rimline.options import Options

LAPS = 2.5
"""A free path may be this many times as long as the frame."""
GUIDED_LAPS = 3
LEAST_OF_PRIOR = 0.4
"""A guided run ignores loops smaller than this share of its prior."""
UNREFINED = np.array([[-10, 0.5]], np.float32)


def neighbours(ends: Floats, tangents: Indices, shape: Shape, effort: Effort) -> Indices:
    return _links.nearest(ends, tangents, *shape, effort.neighbours, effort.longest_gap)


def free_run(graph: Graph, options: Options, model: Model) -> Candidates:
    """Section 4's single-scale search, over the whole picture."""
    effort = effort_for(options)
    shares = effort.readings if graph.coarsest else (effort.finer_share,)
    likely = effort.likely_nodes(graph.log_odds[: len(shares)])
    ends, tangents = graph.ends.take(likely, axis=0), graph.nodes[likely] // 2
    links = neighbours(ends, tangents, graph.shape, effort)
    binary = Likelihoods.named(model, options, "binary")
    link_log_p = link_log_posteriors(ends, graph.tones.take(likely, axis=0), links, binary)
    found = []
    for log_odds, share in zip(graph.log_odds.take(likely, axis=1), shares, strict=False):
        limits = Limits(
            math.ceil(share * options.hypotheses),
            options.continuations,
            least_area=effort.least_area * math.prod(graph.shape),
            longest=LAPS * 2 * sum(graph.shape),
            contours=math.ceil(share * max(effort.free_contours, 2 * options.contours)),
            tolerance=effort.tolerance,
            variety=effort.variety,
        )
        nodes = Nodes(ends, tangents, log_posterior(log_odds), links, link_log_p)
        found.append(search(nodes, limits))
    # Regions need a finer scale to outline them, and have no geometric mean to be ranked by.
    if effort.regions and graph.coarsest and not graph.final and options.ranking == "learned":
        found.append(region_candidates(graph, effort.regions))
    return Candidates.pooled(found)


def guided_run(graph: Graph, prior: Floats, options: Options, model: Model) -> Candidates:
    """A run with the distance and angle to `prior`, in the graph's pixels, as further unary cues.

    Beyond a corridor their likelihood ratio is negligible, so only the nodes in it take part.
    Each may be followed by the next few along the prior, however wide the gap.
    """
    effort, outline = effort_for(options), fourier_outline(prior, options.coefficients)
    near = corridor(graph.ends, outline, effort.corridor)
    ends, tones = graph.ends.take(near.nodes, axis=0), graph.tones.take(near.nodes, axis=0)
    spatial = Likelihoods.named(model, options, "prior")
    log_p = log_posterior(graph.best_log_odds[near.nodes] + spatial.log_odds(near.cues))
    links = _links.following(near.tails, near.heads, near.perimeter, effort.guided_neighbours)
    binary = Likelihoods.named(model, options, "binary")
    link_log_p = link_log_posteriors(ends, tones, links, binary)
    limits = Limits(
        math.ceil(effort.guided_share * options.hypotheses),
        options.continuations,
        least_area=max(LEAST_OF_PRIOR * cv2.contourArea(outline), 1),
        longest=GUIDED_LAPS * near.perimeter,
        contours=effort.guided_contours,
        tolerance=effort.tolerance,
    )
    found = search(Nodes(ends, graph.nodes[near.nodes] // 2, log_p, links, link_log_p), limits)
    if len(found) or options.follows_edges:
        return found
    return Candidates(Curves.of([prior]), UNREFINED)  # A finer scale never loses an object.
