"""How well contours fit an image's objects: Estrada and Elder's Eq. 3, IoU and outline F."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from rimline.arrays import Doubles
from rimline.contour import Result
from rimline.evaluation.regions import Region
from rimline.evaluation.truth import Truth, TruthError

WORST = 2.0
RANKS = (1, 5, 20)
TOLERANCE = 0.0075
"""How far a boundary may lie from the true one, as a share of the diagonal, as in BSDS."""


@dataclass(frozen=True)
class Score:
    """A contour held against the true object that it fits best."""

    missed: float = 1.0
    """Eq. 3's first term: the share of the object that lies outside the contour."""
    excess: float = 1.0
    """Its second term: the share of the contour's region that lies outside the object."""
    iou: float = 0.0
    target: int = 0
    """The object's index in `Truth.objects`."""

    @property
    def error(self) -> float:
        """Eq. 3, from 0 to 2."""
        return self.missed + self.excess


def score_contour(points: Doubles, truth: Truth) -> Score:
    """Score a simple polygon by the pixels whose centres it encloses."""
    if not truth.objects:
        raise TruthError(f"{truth.source} holds boundaries, not objects; contours need masks")
    region = Region.inside(points, truth.width, truth.height)
    scores = []
    for index, target in enumerate(truth.objects):
        both = target.overlap(region)
        iou = both / (target.area + region.area - both)
        scores.append(Score(1 - both / target.area, 1 - both / max(region.area, 1), iou, index))
    return min(scores, key=lambda score: score.error)


def score_result(result: Result, truth: Truth) -> list[Score]:
    """Each contour's score. Raises `TruthError` if the truth is of another size than the image."""
    if result.width:
        truth.check_size(result.width, result.height)
    return [score_contour(contour.points, truth) for contour in result.contours]


def with_errors(result: Result, truth: Truth) -> Result:
    pairs = zip(result.contours, score_result(result, truth), strict=True)
    return replace(result, contours=[replace(c, error=score.error) for c, score in pairs])


def best_errors(errors: Sequence[float]) -> tuple[float, ...]:
    """The least error among the first 1, 5 and 20 contours. Without contours it is the worst."""
    return tuple(min(errors[:rank], default=WORST) for rank in RANKS)


def outline_f(points: Doubles, target: Region, tolerance: float = TOLERANCE) -> float:
    """The F-measure of a contour's outline against an object's, within `tolerance`.

    Precision and recall are the shares of each outline's pixels that lie near the other.
    """
    from scipy.spatial import KDTree

    found, true = rim(Region.inside(points, target.width, target.height)), rim(target)
    if not len(found):
        return 0.0
    reach = max(tolerance * float(np.hypot(target.width, target.height)), 1) + 1e-9
    precision, recall = (
        np.isfinite(KDTree(other).query(own, distance_upper_bound=reach)[0]).mean()
        for own, other in ((found, true), (true, found))
    )
    return float(2 * precision * recall / (precision + recall or 1))


def rim(region: Region) -> Doubles:
    """The centres (x, y) of the pixels along a region's outer outlines."""
    return np.concatenate([np.empty((0, 2)), *outlines(region, cv2.CHAIN_APPROX_NONE)])


def outlines(region: Region, detail: int = cv2.CHAIN_APPROX_SIMPLE) -> list[Doubles]:
    """A region's outer outlines, for drawing: closed lines (n, 2) through pixel centres."""
    rings, _ = cv2.findContours(region.mask().view(np.uint8), cv2.RETR_EXTERNAL, detail)
    return [ring[:, 0].astype(np.float64) + 0.5 for ring in rings]
