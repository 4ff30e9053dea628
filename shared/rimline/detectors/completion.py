"""Ren and Malik's multi-scale contour completion (section 5.2)."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from rimline.arrays import Bytes, Floats
from rimline.detectors.measurement import (
    Cues,
    distances_of,
    energies_of,
    orientation_shares,
    peaks,
    suppressed,
)
from rimline.detectors.messages import likelihood_ratios
from rimline.detectors.oriented import ORIENTATIONS, resized_stack, strongest
from rimline.detectors.pb import lab_planes
from rimline.model import Model
from rimline.planes import resized, sigmoid

SCALES = 3
# The share of a contour on which nothing can be measured. It sets the cost of crossing a gap.
UNSEEN = 0.5
# The filters and discs of successive steps overlap, so each measurement counts for only this
# power of its ratio. At full weight, every walk would swerve to the nearest strong edge.
NOVELTY = 0.25
BLANK = UNSEEN**NOVELTY
LEAST_SUPPORT = 1e-3
# An image is grey if no pixel's a or b is further than this from any other's: 3 Lab units.
GREY_RANGE = 3 / 128


class Scale(NamedTuple):
    """The fitted numbers of one scale, for grey or for colour."""

    gate: Floats
    position: Floats
    spread: Floats
    rate: Floats
    """The prior probability that a pixel lies on a boundary."""
    calibration: Floats
    """From the log of `Completion.support` to log odds: an offset and a slope."""

    @classmethod
    def of(cls, model: Model, colour: bool, level: int) -> Self:
        return cls(*(model[f"completion/{name}"][int(colour), level] for name in cls._fields))


class Completion(NamedTuple):
    """One scale's result, at that scale's size."""

    local: Floats
    """(height, width): the measurement model's probability of a boundary."""
    support: Floats
    """(height, width): the log of Eq. 12, less its value in a blank image. It is positive."""
    posterior: Floats
    """(height, width): the probability of a contour through the pixel."""
    orientation: Bytes
    """(height, width): its most probable orientation, as an index of `ANGLES`."""


def colour_planes(pixels: Bytes) -> Floats:
    """L, a and b, or L alone if the image has no colour."""
    planes = lab_planes(pixels)
    return planes if np.ptp(planes[1:], axis=(1, 2)).max() > GREY_RANGE else planes[:1]


def measure_scales(planes: Floats, textons: Floats) -> Iterator[tuple[int, Cues]]:
    """Each level of the pyramid with its cues, from the coarsest to level 0, the planes' size."""
    pyramid = [planes]
    while len(pyramid) < SCALES:
        pyramid.append(resized_stack(pyramid[-1], tuple(-(-n // 2) for n in pyramid[-1].shape[1:])))
    for level in reversed(range(SCALES)):
        if level:  # Level 0 keeps level 1's: smaller discs hold too little of a texture.
            distances = distances_of(pyramid[level], textons)
        yield level, Cues(energies_of(pyramid[level]), distances)


def guide_from(coarser: Completion, agreement: Floats) -> Floats:
    """Eq. 13's weight on each orientation, as far as the coarser scale has a contour there.

    `agreement[k]` is the weight of an orientation that lies k steps from the coarser one.
    """
    steps = np.arange(ORIENTATIONS)
    pull = (agreement - 1)[steps[:, None] - steps].take(coarser.orientation, axis=1)
    return np.asarray(1 + pull * coarser.posterior)


def calibrated(support: Floats, calibration: Floats) -> Floats:
    return sigmoid(calibration[0] + calibration[1] * np.log(support))


def complete_scale(
    cues: Cues, scale: Scale, coarser: Completion | None, model: Model
) -> Completion:
    found = peaks(cues, scale.gate)
    local = suppressed(found, scale.position)
    # Eq. 11's m. By Bayes' rule, a likelihood over its expectation is posterior over prior.
    evidence = orientation_shares(found, scale.spread)
    evidence *= local * ((1 - UNSEEN) * ORIENTATIONS / scale.rate)
    evidence = np.exp(NOVELTY * np.log(evidence + UNSEEN))
    if coarser is None:
        guide = np.ones_like(evidence)
    else:
        guide = resized_stack(guide_from(coarser, model["completion/agreement"]), local.shape)
    turns, lengths = model["completion/turns"], model["completion/lengths"]
    ratios = likelihood_ratios(evidence, guide, turns, lengths, BLANK)
    blank = (lengths * BLANK ** (1 + np.indices(lengths.shape).sum(axis=0))).sum()
    support = np.maximum(np.log(ratios.sum(axis=0) / blank), LEAST_SUPPORT, dtype=np.float32)
    posterior = calibrated(support, scale.calibration)
    return Completion(local, support, posterior, strongest(ratios)[1])


def complete(pixels: Bytes, model: Model, *, conditioned: bool = True) -> list[Completion]:
    """Every scale's completion, finest first. Time and memory are linear in the pixels."""
    planes, results = colour_planes(pixels), list[Completion]()
    for level, cues in measure_scales(planes, model["pb/textons"]):
        coarser = results[-1] if conditioned and results else None
        results.append(
            complete_scale(cues, Scale.of(model, len(planes) > 1, level), coarser, model)
        )
    return results[::-1]


def combined(scales: list[Completion]) -> Floats:
    """The scales' posteriors at the finest size, weighed by 1 / s²."""
    weights = [4.0**-level for level in range(len(scales))]
    shape = scales[0].posterior.shape
    maps = [
        w / sum(weights) * resized(s.posterior, shape) for w, s in zip(weights, scales, strict=True)
    ]
    return np.asarray(np.sum(maps, axis=0))


def completion_energy(pixels: Bytes, model: Model) -> Floats:
    """The probability of a contour through each of the RGB pixels, not thinned."""
    return combined(complete(pixels, model))
