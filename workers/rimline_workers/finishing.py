"""An image's last step: its boundary map, its scores against the truth, and the final commit."""

import logging
from dataclasses import replace

import cv2
import numpy as np

from rimline.contour import Result
from rimline.evaluation.scores import best_errors, score_result
from rimline.evaluation.truth import Truth, TruthError
from rimline_store import results
from rimline_store.errors import NotFoundError
from rimline_store.results import Scores
from rimline_workers.job import Job

log = logging.getLogger(__name__)


def finish(job: Job, result: Result, png: bytes | None = None) -> None:
    """Stores an image's contours. `png` is its boundary map, if that was made earlier."""
    process = job.process
    if job.row.boundaries and png is None:
        with process.timed("boundaries"):
            png = _boundary_map(job)
    with process.timed("score"):
        scores = _scores(job, result, png) if job.row.truth else Scores()
    with process.timed("store"):
        stored = process.sql(results.finish, job.row, result, scores, png)
    if stored:
        process.count("images:reused" if job.row.twin else "images:extracted")
        log.info("%s done with %d contours", job, len(result.contours))


def _boundary_map(job: Job) -> bytes:
    from rimline.boundary_maps import boundaries_with
    from rimline.exports.pictures import encode

    photo = job.process.files.get(job.row.file)
    return encode(boundaries_with(photo, job.row.boundaries, job.process.model).to_uint8(), ".png")


def _scores(job: Job, result: Result, png: bytes | None) -> Scores:
    try:
        truth = Truth.from_bytes(job.process.files.get(job.row.truth))
        # Truth that marks only boundaries suits a map. With no map, scoring says what is wrong.
        scores = _contour_scores(result, truth) if truth.objects or png is None else Scores()
        return replace(scores, boundary_counts=_map_counts(png, truth)) if png else scores
    except TruthError as error:
        return Scores(failure=str(error))
    except NotFoundError as error:
        return Scores(failure=f"the ground truth: {error}")


def _contour_scores(result: Result, truth: Truth) -> Scores:
    scores = score_result(result, truth)
    figures = [
        {name: float(getattr(score, name)) for name in ("error", "missed", "excess", "iou")}
        for score in scores
    ]
    first, best_of_5, best_of_20 = best_errors([figure["error"] for figure in figures])
    return Scores(figures, first, best_of_5, best_of_20)


def _map_counts(png: bytes, truth: Truth) -> list[list[float]]:
    from rimline.evaluation.boundary_scores import boundary_counts

    strength = np.asarray(
        cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE), np.uint8
    )
    counts: list[list[float]] = boundary_counts(strength, truth).astype(float).tolist()
    return counts
