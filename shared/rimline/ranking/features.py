"""What the learned ranking knows of a contour: its support, its region, its shape, its rivals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rimline._curves import GRID, intersections, resample, scan
from rimline.arrays import Array, Floats
from rimline.curves import Curves
from rimline.detectors.network import BOUNDARY, FIGURE, OUTLINE
from rimline.grouping.appearance import profiles
from rimline.grouping.graph import Graph
from rimline.grouping.search import Candidates
from rimline.ranking.scene import PART_LEVELS, PARTS, SUMMED

SAMPLES = 64
SPECTRUM_BANDS = (2, 4, 8, 16)


@dataclass(frozen=True, eq=False)
class Pool:
    """All the candidates of one scale, measured against the scene and against each other."""

    graph: Graph
    candidates: Candidates

    def curves_in(self, height: int, width: int) -> Curves:
        rows, columns = self.graph.shape
        return self.candidates.curves.scaled(width / columns, height / rows)

    @cached_property
    def _scanned(self) -> tuple[Array, Floats]:
        return scan(*self.curves_in(GRID, GRID), self.graph.scene.running_sums)

    @cached_property
    def _cells_shared(self) -> Floats:
        return intersections(np.concatenate([self._scanned[0], self.graph.scene.parts]))

    @property
    def areas(self) -> Floats:
        """(n,), in cells of the scene."""
        return self._scanned[1][:, 0]

    @cached_property
    def covered(self) -> Floats:
        """(n, n): the share of contour i's region that lies in contour j's."""
        count = len(self.candidates)
        shared = self._cells_shared[:count, :count]
        covered: Array = shared / np.maximum(shared.diagonal(), 1)[:, None]
        np.fill_diagonal(covered, 1)
        return covered

    @cached_property
    def distances(self) -> Floats:
        """(n, n): Eq. 3 between two candidates."""
        return 2 - self.covered - self.covered.T

    @cached_property
    def support(self) -> tuple[Floats, Array]:
        """`profiles` at even steps round each contour: (3, 4, n, SAMPLES) and (n, SAMPLES)."""
        means, framed = profiles(self.graph.scene.planes, self._steps.reshape(-1, 4), 1.5, 1)
        return means.reshape(3, 4, -1, SAMPLES), framed.reshape(-1, SAMPLES)

    @cached_property
    def _resampled(self) -> tuple[Floats, Floats]:
        return resample(*self.curves_in(*self.graph.scene.maps.shape[:2]), SAMPLES)

    @cached_property
    def _steps(self) -> Floats:
        """A short segment through each sample, along the contour."""
        points = self._resampled[0].view(np.complex64)[..., 0]
        along = (np.roll(points, -1, axis=1) - np.roll(points, 1, axis=1)) * np.float32(0.01)
        return np.stack([points - along, points + along], axis=2).view(np.float32)

    def features(self) -> Floats:
        """(n, k). The fitted model standardizes them."""
        blobs = np.sqrt(self._blobs).reshape(-1, len(self.candidates))
        columns = [*self._boundary(), *self._region(), *blobs, *self._shape(), *self._rivals()]
        return np.stack(columns, axis=1, dtype=np.float32)

    def _boundary(self) -> list[Array]:
        (on, inside, outside), framed = self.support
        along = np.stack(
            [
                on[OUTLINE],
                on[BOUNDARY],
                on[OUTLINE] < 0.1,
                on[OUTLINE] < 0.4,
                on[BOUNDARY] < 0.15,
                np.maximum(on[OUTLINE], on[BOUNDARY]) < 0.3,
                on[FIGURE],
                inside[FIGURE],
                outside[FIGURE],
                outside[FIGURE] > 0.6,
                inside[FIGURE] < 0.2,
                inside[OUTLINE] - outside[OUTLINE],
                inside[BOUNDARY] - outside[BOUNDARY],
                inside[BOUNDARY] + outside[BOUNDARY],
                framed,
            ]
        )
        along = np.einsum("fns->fn", along) / SAMPLES
        return [*along, self.candidates.measures[:, 1]]

    def _region(self) -> list[Array]:
        sums, totals = self._scanned[1].T, self.graph.scene.running_sums[:, -1].sum(axis=0)[:, None]
        area = np.maximum(sums[0], 1)
        inside, outside = sums / area, (totals - sums) / np.maximum(GRID**2 - area, 1)
        within, without = inside[len(SUMMED) :].clip(0), outside[len(SUMMED) :].clip(0)
        chi_squared = ((within - without) ** 2 / (within + without + 1e-4)).sum(axis=0) / 2
        figure = SUMMED.index("figure")
        recall = sums[figure] / (totals[figure] + 1)
        return [
            np.log(area / GRID**2),
            *inside[1 : len(SUMMED)],
            *outside[figure : len(SUMMED)],
            recall,
            np.sqrt((2 - recall - inside[figure]).clip(0)),
            chi_squared,
            (within**2).sum(axis=0),
        ]

    @cached_property
    def _blobs(self) -> Floats:
        """Against each contour's best-fitting blob of the figure map, at each level (3, levels, n).

        The rows are Eq. 3's two terms, and how much smaller that blob is than the largest.
        """
        count, cells = len(self.candidates), np.maximum(self._cells_shared.diagonal(), 1)
        shared = self._cells_shared[count:, :count].reshape(len(PART_LEVELS), PARTS, count)
        sizes = cells[count:].reshape(len(PART_LEVELS), PARTS, 1)
        lesser = np.broadcast_to(sizes / sizes[:, :1], shared.shape)
        fits = np.stack([shared / sizes, shared / cells[:count], lesser])
        best = (fits[0] + fits[1]).argmax(axis=1)
        misfits: Array = 1 - np.take_along_axis(fits, best[None, :, None], axis=2)[:, :, 0]
        return misfits

    @property
    def dissent(self) -> Floats:
        """How far each contour departs from the largest blob of the figure map cut at one half."""
        dissent: Floats = self._blobs[:, PART_LEVELS.index(0.5)].sum(axis=0)
        return dissent

    @property
    def prominence(self) -> Floats:
        """The share of the figure map's odds that lies within each contour."""
        return scan(*self.curves_in(GRID, GRID), self.graph.scene.running_odds)[1][:, 0].clip(0, 1)

    def _shape(self) -> list[Array]:
        samples, lengths = self._resampled
        height, width = self.graph.scene.maps.shape[:2]
        area = np.maximum(self.areas, 1) * (height * width / GRID**2)
        power = abs(np.fft.fft(samples.view(np.complex64)[..., 0])) ** 2
        folded = power[:, 1 : SAMPLES // 2] + power[:, : SAMPLES // 2 : -1]
        bands = np.add.reduceat(folded, [0, *(b - 1 for b in SPECTRUM_BANDS)], axis=1) + 1e-3
        elongation = power[:, -1] / bands[:, 0]
        scale = np.full(len(area), min(np.log2(max(self.graph.shape) / 256), 0))
        return [np.log(lengths**2 / area + 1), elongation, *np.log(bands.T[1:] / bands.T[0]), scale]

    def _rivals(self) -> list[Array]:
        """How many other candidates agree with each."""
        return [np.log(np.exp(self.distances / -width).sum(axis=1)) for width in (0.04, 0.2)]
