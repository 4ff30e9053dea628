"""The unary cues: what the maps look like on and beside a tangent."""

from typing import NamedTuple, Self

import numpy as np

from rimline.arrays import Array, Floats
from rimline.detectors.network import BOUNDARY, FIGURE, OUTLINE
from rimline.grouping import _cues
from rimline.grouping.cues import Likelihoods
from rimline.grouping.evidence import TONE
from rimline.model import Model
from rimline.options import Options

SIDE_OFFSET = 1.5
"""How far to each side of a tangent its inside and outside are read, in pixels."""
ON_FRAME = 0.05
SURE, INDIFFERENT, EXCLUDED = -0.5, -1.5, -20
"""Log odds."""
BOLDNESS = 20
"""The factor on the figure map's odds in the search for wholes."""
CONTRAST, INSIDE = 2, 3
"""Rows of the salient cues."""


def profiles(planes: Floats, ends: Floats, offset: float, samples: int) -> tuple[Floats, Array]:
    """The planes on, inside and outside each segment (3, 4, n), and which lie along the frame.

    The frame is an outline wherever it cuts the figure, and nothing lies beyond it.
    """
    means = _cues.profiles(planes, ends, offset, samples)
    height, width = planes.shape[:2]
    x, y = (ends[:, 0] + ends[:, 2]) / 2, (ends[:, 1] + ends[:, 3]) / 2
    framed = np.minimum(np.minimum(x, width - x), np.minimum(y, height - y)) < ON_FRAME
    if len(at := np.flatnonzero(framed)):
        dx, dy = (ends[at, 2:] - ends[at, :2]).T
        inwards = dx * (height / 2 - y[at]) > dy * (width / 2 - x[at])
        figure = means[0, FIGURE, at]
        means[0, OUTLINE, at] = means[0, BOUNDARY, at] = figure
        means[0, FIGURE, at] = figure / 2
        means[1, FIGURE, at], means[2, FIGURE, at] = figure * inwards, figure * ~inwards
    return means, framed


class Appearance(NamedTuple):
    """The four planes (4, n) on, inside and outside each node."""

    on: Floats
    inside: Floats
    outside: Floats

    @classmethod
    def of(cls, planes: Floats, ends: Floats) -> Self:
        return cls(*profiles(planes, ends, SIDE_OFFSET, samples=3)[0])

    @property
    def tones(self) -> Floats:
        """(n, 2): brightness and signed contrast."""
        inside, outside = self.inside[TONE], self.outside[TONE]
        return np.column_stack([(inside + outside) / 2, inside - outside])

    def cues(self, options: Options) -> dict[str, Floats]:
        """The cues (k, n) of each unary table. `unary` is the paper's: boundary energy alone."""
        if options.follows_edges:
            return {"unary": self.on[OUTLINE][None]}
        salient = _salient_cues(self.on[OUTLINE], self.on[BOUNDARY], *self._figure)
        energy = np.maximum(self.on[OUTLINE], self.on[BOUNDARY])
        return {"salient": salient, "plain": np.stack([np.sqrt(energy), salient[CONTRAST]])}

    def log_odds(self, options: Options, model: Model) -> Floats:
        """log(L · P) of each node under each reading of the maps: (readings, n).

        The paper has one reading. Searched alone, one yields mostly small variations on the
        same contour, so three more look for other contours.
        """
        cues = self.cues(options)
        tables = {name: Likelihoods.named(model, options, name) for name in cues}
        odds = {name: table.log_odds(cues[name]) for name, table in tables.items()}
        if options.follows_edges:
            return odds["unary"][None]
        # Parts: follow any boundary that has figure inside it, and be
        # indifferent to the outline that the first reading is sure of.
        parts = odds["plain"] + 4 * np.minimum(cues["salient"][INSIDE] - 0.7, 0)
        parts[odds["salient"] > SURE] = INDIFFERENT
        # Wholes: take the figure map as too timid, and its outline as misplaced.
        bolder = (f * BOLDNESS / (f * (BOLDNESS - 1) + 1) for f in self._figure)
        outline = np.maximum(0.3 * self.on[OUTLINE], 0.7 * self.on[BOUNDARY])
        wholes = tables["salient"].log_odds(_salient_cues(outline, self.on[BOUNDARY], *bolder))
        # Neighbours: the likeliest objects outside the figure.
        others = np.where(self.inside[FIGURE] > 0.5, EXCLUDED, (odds["plain"] + wholes) / 2)
        return np.stack([odds["salient"], parts, wholes, others])

    @property
    def _figure(self) -> tuple[Floats, Floats]:
        return self.inside[FIGURE], self.outside[FIGURE]


def _salient_cues(outline: Floats, boundary: Floats, inside: Floats, outside: Floats) -> Floats:
    contrast = 0.5 + 0.5 * np.sign(inside - outside) * np.sqrt(abs(inside - outside))
    return np.stack([np.sqrt(outline), boundary, contrast, _spread(inside), _spread(outside)])


def _spread(probability: Floats) -> Array:
    """Log odds from -6 to 6 as 0 to 1, since 0.001 and 0.05 say different things."""
    return 0.5 + np.log((probability + 0.0025) / (1.0025 - probability)) / 12
