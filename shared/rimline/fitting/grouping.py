"""Fitting the distributions of the unary, binary and spatial-prior cues (Figs. 1 and 2)."""

from collections import defaultdict
from collections.abc import Iterable

import cv2
import numpy as np

from rimline.arrays import Array, Floats, Indices
from rimline.curves import scale_points
from rimline.evaluation.scores import outlines
from rimline.evaluation.truth import Truth, TruthError
from rimline.fitting.likelihoods import KNOTS, Tally
from rimline.grouping._links import LONGEST_GAP, binary_cues
from rimline.grouping.appearance import Appearance
from rimline.grouping.cues import section
from rimline.grouping.effort import effort_for
from rimline.grouping.evidence import Scale, gather
from rimline.grouping.prior import REACH, Corridor, corridor, fourier_outline
from rimline.grouping.pyramid import Shape
from rimline.grouping.runs import neighbours
from rimline.grouping.tangents import both_ways
from rimline.model import Model
from rimline.options import Options
from rimline.photos import Photo

ON_DISTANCE = 1.5
"""A node is on a true outline within this many pixels of its scale, and ON_ANGLE right angles."""
ON_ANGLE = 0.6
GAPS = LONGEST_GAP * np.linspace(0, 1, KNOTS) ** 2
"""The gap in pixels at each knot of the proximity cue."""
POWER_LAW_FROM = 1.5
WELL_SEEN_GAP = 6


def fit_grouping(
    examples: Iterable[tuple[Photo, Truth]], options: Options, model: Model
) -> dict[str, Array]:
    """The model's arrays under `section(options)`."""
    tallies = defaultdict(Tally, binary=Tally(), prior=Tally())
    for photo, truth in examples:
        if not truth.objects:
            raise TruthError(f"{truth.source} holds boundaries, not masks; add --detectors")
        for scale in gather(photo, options, model).scales:
            _tally_scale(scale, truth, options, tallies)
    arrays = {
        f"{section(options)}/{name}/{part}": table
        for name, tally in tallies.items()
        for part, table in tally.tables(jointly=not options.follows_edges).items()
    }
    # The prior's cues multiply the unary ratio, which already carries the prior odds.
    arrays[f"{section(options)}/prior/log_prior_odds"] = np.zeros((), np.float32)
    binary = f"{section(options)}/binary"
    exponent = _proximity_exponent(arrays[f"{binary}/on"][0], effort_for(options).longest_gap)
    arrays[f"{binary}/proximity_exponent"] = np.array(exponent, np.float32)
    _extend_power_law(arrays[f"{binary}/log_ratios"][0], exponent)
    return arrays


def _proximity_exponent(on: Array, longest: float) -> float:
    """The b in p(gap | successive) ∝ gap⁻ᵇ, by a line through the log-log histogram."""
    used = (GAPS >= POWER_LAW_FROM) & (longest >= GAPS)
    # The knots are even in the gap's square root, so their bins widen as that root.
    return -float(np.polyfit(np.log(GAPS[used]), np.log(on[used] / np.sqrt(GAPS[used])), 1)[0])


def _extend_power_law(log_ratios: Array, exponent: float) -> None:
    """Guided runs bridge wider gaps than the fit sees. Random pairs grow with the gap."""
    last = np.searchsorted(GAPS, WELL_SEEN_GAP)
    log_ratios[last:] = log_ratios[last] - (max(exponent, 0) + 1) * np.log(GAPS[last:] / GAPS[last])


def true_rings(truth: Truth, shape: Shape) -> list[Floats]:
    """The objects' outlines in a scale's pixels, clockwise, without their pixel staircase."""
    rings = []
    for ring in (r for region in truth.objects for r in outlines(region, cv2.CHAIN_APPROX_NONE)):
        smooth = np.mean([np.roll(ring[::-1], shift, axis=0) for shift in range(-2, 3)], axis=0)
        if len(ring) >= 16:
            rings.append(scale_points(smooth[::2], shape[1] / truth.width, shape[0] / truth.height))
    return rings


def on_ring(ends: Floats, ring: Floats) -> Corridor:
    near = corridor(ends, ring, ON_DISTANCE)
    on = near.cues[1] < ON_ANGLE
    return Corridor(
        near.nodes[on], near.cues[:, on], near.tails[on], near.heads[on], near.perimeter
    )


def successors(on: Corridor, links: Indices) -> Array:
    """Which of the links (len(on.nodes), c) of each node on a ring leads to the next one."""
    tails = np.full(len(links) + 1, np.nan)
    tails[on.nodes] = on.tails
    middles = (on.tails + on.heads)[:, None] / 2
    ahead = np.nan_to_num((tails[links[on.nodes]] - middles) % on.perimeter, nan=np.inf)
    first: Array = (ahead == ahead.min(axis=1, keepdims=True)) & (ahead < on.perimeter / 2)
    return first


def _tally_scale(scale: Scale, truth: Truth, options: Options, tallies: dict[str, Tally]) -> None:
    shape, ends = (scale.planes.shape[0], scale.planes.shape[1]), both_ways(scale.tangents)
    seen = Appearance.of(scale.planes, ends)
    links = neighbours(ends, np.arange(len(ends), dtype=np.int32) // 2, shape, effort_for(options))
    binary, on_any = binary_cues(ends, seen.tones, links), np.zeros(len(ends), bool)
    for ring in true_rings(truth, shape):
        on = on_ring(ends, ring)
        on_any[on.nodes] = True
        real = links[on.nodes] >= 0
        tallies["binary"].add(binary[:, on.nodes][:, real], successors(on, links)[real])
        # Section 5.2: the true outline as the scale before sees it, projected onto this one.
        coarse = 2 * np.floor(ring / 2) + 1
        near = corridor(ends, fourier_outline(coarse, options.coefficients), 4 * REACH)
        tallies["prior"].add(near.cues, np.isin(near.nodes, on.nodes))
    # Boundary energy alone does not tell on which side the figure lies.
    either_way = np.repeat(on_any[::2] | on_any[1::2], 2)
    for name, cues in seen.cues(options).items():
        tallies[name].add(cues, either_way if name == "unary" else on_any)
