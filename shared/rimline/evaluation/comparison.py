"""Scoring whole sets of results, and comparing them image by image."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import shapely

from rimline.arrays import Doubles
from rimline.contour import Result
from rimline.errors import RimlineError
from rimline.evaluation.scores import RANKS, WORST, Score, outline_f, score_result
from rimline.evaluation.statistics import Estimate
from rimline.evaluation.truth import Truth

ERRORS = {"first": "First", "best_of_5": "Best of 5", "best_of_20": "Best of 20"}
DETAILS = {"missed": "Missed", "excess": "Excess", "iou": "IoU", "outline_f": "Outline F"}
"""Measures of the first contour that need the truth itself, not only stored errors."""


@dataclass(frozen=True)
class ImageScore:
    errors: Sequence[float]
    """Eq. 3 for the first 20 contours, in rank order."""
    confidence: float = 0.0
    """The first contour's own score."""
    details: tuple[float, ...] | None = None
    """The values of `DETAILS`."""
    invalid: int = 0

    def best(self, rank: int) -> float:
        return min(self.errors[:rank], default=WORST)


class Difference(NamedTuple):
    """One run's error minus another's, over the same images. Below 0 the first is better."""

    first: str
    second: str
    measure: str
    estimate: Estimate


def score_image(result: Result, truth: Truth) -> ImageScore:
    """A failed image, one with no contours and a polygon that is not simple all score the worst."""
    contours = result.contours[: max(RANKS)]
    valid = [len(c.points) > 2 and shapely.Polygon(c.points).is_valid for c in contours]
    found = score_result(Result(result.image, result.width, result.height, contours), truth)
    scores = [score if simple else Score() for score, simple in zip(found, valid, strict=True)]
    first, outline = scores[0] if scores else Score(), 0.0
    if valid and valid[0]:
        outline = outline_f(contours[0].points, truth.objects[first.target])
    return ImageScore(
        [score.error for score in scores],
        contours[0].score if contours else 0.0,
        (first.missed, first.excess, first.iou, outline),
        valid.count(False),
    )


def stored_score(result: Result) -> ImageScore | None:
    """The errors that a result carries, or None if it has contours that were never scored."""
    contours = result.contours[: max(RANKS)]
    errors = [contour.error for contour in contours if contour.error is not None]
    if len(errors) < len(contours):
        return None
    return ImageScore(errors, contours[0].score if contours else 0.0)


class Comparison:
    """Runs, each a label with its images' scores, on the images that all of them have."""

    def __init__(self, runs: Mapping[str, Mapping[str, ImageScore]]) -> None:
        first, *others = runs.values()
        self.images = [name for name in first if all(name in other for other in others)]
        if not self.images:
            cause = "no scored image is in every one of them" if others else "no image was scored"
            raise RimlineError(f"{' and '.join(runs)}: {cause}")
        self.runs = {
            label: [scores[name] for name in self.images] for label, scores in runs.items()
        }
        self.left_out = [
            f"{name}: left out of the comparison, since only some runs have it"
            for name in sorted(set().union(*runs.values()) - set(self.images))
        ]

    def errors(self, label: str, rank: int) -> Doubles:
        """Each image's least error among its first `rank` contours."""
        return np.array([score.best(rank) for score in self.runs[label]])

    def means(self, label: str) -> dict[str, Estimate]:
        """The means of `ERRORS`, and of `DETAILS` where they are known."""
        columns = {key: self.errors(label, rank) for key, rank in zip(ERRORS, RANKS, strict=True)}
        if all(details := [score.details for score in self.runs[label]]):
            columns |= dict(zip(DETAILS, np.array(details).T, strict=True))
        return {key: Estimate.of(values) for key, values in columns.items()}

    def invalid(self, label: str) -> int:
        return sum(score.invalid for score in self.runs[label])

    def differences(self) -> list[Difference]:
        return [
            Difference(a, b, key, Estimate.of(self.errors(a, rank) - self.errors(b, rank)))
            for a, b in combinations(self.runs, 2)
            for key, rank in zip(ERRORS, RANKS, strict=True)
        ]
