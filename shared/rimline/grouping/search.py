"""The constructive search of section 4: from a graph's nodes to closed, simple contours."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from rimline.arrays import Floats, Indices, pack, unpack
from rimline.curves import Curves
from rimline.grouping._search import Beam, best_continuations


class Nodes(NamedTuple):
    """Directed tangents, and the terms of Eq. 1."""

    ends: Floats
    """(n, 4): from tail to head."""
    tangents: Indices
    """(n,): a contour uses a tangent once, whichever way it runs."""
    log_p: Floats
    links: Indices
    """(n, c): the nodes that may follow each, padded with -1."""
    link_log_p: Floats


class Limits(NamedTuple):
    hypotheses: int
    """K."""
    continuations: int
    """M."""
    least_area: float
    longest: float
    """Of a path, in pixels."""
    contours: int
    tolerance: float
    """Contours whose areas and centres differ by less than this share count as one."""
    variety: float = 0
    """Half the contours differ by at least this larger share, so that variants crowd none out."""
    crowd: int = 1
    """Paths of one length that may end on one node. More would be near-duplicates."""


@dataclass(frozen=True, eq=False)
class Candidates:
    """Closed contours in their graph's pixels, best first."""

    curves: Curves
    measures: Floats
    """(n, 2): the log of each one's geometric mean, and the share of its length in gaps."""

    def __len__(self) -> int:
        return len(self.measures)

    @classmethod
    def pooled(cls, runs: Sequence["Candidates"]) -> Self:
        """All the runs' contours, in an order that does not depend on the order of the runs."""
        runs = sorted(runs, key=lambda run: (run.measures.tobytes(), run.curves.points.tobytes()))
        measures = np.concatenate([np.empty((0, 2), np.float32), *(run.measures for run in runs)])
        return cls(Curves.join([run.curves for run in runs]), measures)

    def to_bytes(self) -> bytes:
        return pack({**self.curves._asdict(), "measures": self.measures})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = unpack(data)
        return cls(Curves(arrays["points"], arrays["offsets"]), arrays["measures"])


def search(nodes: Nodes, limits: Limits) -> Candidates:
    """Grow the K most probable paths a tangent at a time, and return the best loops they close.

    A path closes when it reaches any of its own nodes again; what came before that node is cut
    off. Only clockwise loops count, so that each is found in one direction. A loop's quality is
    the geometric mean of F, taken over its tangents.
    """
    links, gains = best_continuations(
        nodes.links, nodes.link_log_p, nodes.log_p, limits.continuations
    )
    beam = Beam(
        nodes.ends,
        nodes.tangents,
        links,
        gains,
        limits.hypotheses,
        limits.crowd,
        limits.least_area,
        limits.longest,
    )
    beam.run(np.argsort(-nodes.log_p, kind="stable"), nodes.log_p)
    points, offsets, measures = beam.best(limits.contours, limits.tolerance, limits.variety)
    return Candidates(Curves(points, offsets), measures)
