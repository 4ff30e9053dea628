"""Contour completion at one scale (Ren and Malik, section 5.1).

A contour is a walk over pixels and 16 directions. It takes a step, turns, and meets a
measurement, over and over, outward from the pixel in question in both directions.
"""

import numpy as np

from rimline.arrays import Doubles, Floats
from rimline.detectors import _messages
from rimline.detectors.oriented import ORIENTATIONS

DIRECTIONS = 2 * ORIENTATIONS
# Pixels a step. Measurements any closer say much the same, and must not count twice.
STEP = 2
# The turns that a step allows, in directions. A sharper one is a corner, which ends the contour.
TURNS = np.arange(-2, 3)
# Messages stay between 10 to the plus and minus this, well inside single precision.
DECADES = 30

_HEADINGS = np.arange(DIRECTIONS) * np.pi / ORIENTATIONS
_ENDS = STEP * np.column_stack([np.cos(_HEADINGS), np.sin(_HEADINGS)])
# Eq. 11's g: a step lands on the 3×3 pixels around MOVES[direction], with these weights in x and
# in y. They are a quadratic B-spline, which blurs every direction equally.
MOVES = np.rint(_ENDS).astype(np.int32)
_PHASE = (_ENDS - MOVES).astype(np.float32)
SPREADS = np.dstack([(0.5 - _PHASE) ** 2 / 2, 0.75 - _PHASE**2, (0.5 + _PHASE) ** 2 / 2])


def likelihood_ratios(
    evidence: Floats, guide: Floats, turns: Floats, lengths: Floats, beyond: float
) -> Doubles:
    """Eq. 12's terms: the likelihood ratio of a contour through each pixel at each orientation.

    `evidence` (8, height, width) is Eq. 11's m, the ratio of one measurement, and `beyond` is its
    value outside the frame. `turns` is Eq. 11's h, over `TURNS`. `guide` (8, height, width) is
    positive, and reweighs the direction that a walk takes at each pixel (Eq. 13).
    `lengths[a, b]` is the prior of a contour that runs a steps ahead and b behind.

    A message is the expected product of the evidence along a walk. So with the evidence held
    within a root of the range of floats, none can overflow or underflow.
    """
    limit = 10 ** (DECADES / len(lengths))
    evidence = np.clip(evidence, 1 / limit, limit)
    shifts = [np.roll(np.eye(ORIENTATIONS, dtype=np.float32), turn, axis=1) for turn in TURNS]
    scale = np.reciprocal(np.tensordot(np.tensordot(turns, shifts, 1), guide, 1))
    ratios = np.zeros(evidence.shape)
    _messages.propagate(evidence * guide, scale, turns, MOVES, SPREADS, lengths, beyond, ratios)
    ratios *= evidence / ORIENTATIONS
    return ratios
