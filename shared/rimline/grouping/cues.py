"""From cues to the posteriors of Eqs. 1 and 2."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rimline.arrays import Array, Floats, Indices
from rimline.grouping import _cues, _links
from rimline.model import Model
from rimline.options import Options


@dataclass(frozen=True, eq=False)
class Likelihoods:
    """Eq. 2 as tables: each cue's log likelihood ratio at even steps from 0 to 1."""

    log_ratios: Floats
    log_prior_odds: float

    @classmethod
    def named(cls, model: Model, options: Options, name: str) -> Self:
        """`name` is `unary`, `salient`, `plain`, `binary` or `prior`."""
        stem = f"{section(options)}/{name}"
        return cls(model[f"{stem}/log_ratios"], float(model[f"{stem}/log_prior_odds"]))

    def log_odds(self, cues: Floats) -> Floats:
        """log(L · P) for cues of shape (k, ...)."""
        rows = np.ascontiguousarray(cues).reshape(len(cues), -1)
        return _cues.look_up(self.log_ratios, rows, self.log_prior_odds).reshape(cues.shape[1:])


def section(options: Options) -> str:
    """Where a model keeps the tables. Each kind of tangent has its own statistics."""
    return f"{'grouping' if options.follows_edges else 'grouping/ridges'}/{options.cues}"


def log_posterior(log_odds: Array) -> Floats:
    """log(1 / (1 + (L · P)⁻¹))."""
    log_p: Floats = -np.log(1 + np.exp(-log_odds))
    return log_p


def link_log_posteriors(ends: Floats, tones: Floats, links: Indices, binary: Likelihoods) -> Floats:
    """log p_ij for each node's links: proximity, good continuation, brightness and contrast."""
    return log_posterior(binary.log_odds(_links.binary_cues(ends, tones, links)))
