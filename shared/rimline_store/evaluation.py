"""A batch's agreement with its ground truth, summed from the scores of its images."""

from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, func, select, text

from rimline.arrays import Array
from rimline.evaluation.scores import WORST
from rimline_store.tables import boundary_maps, images

MEASURES = {"first": "error", "best_of_5": "best_of_5", "best_of_20": "best_of_20"}

# A failed image counts as the worst, so that failing never improves a mean.
MOMENTS = text(
    "SELECT count(error) AS scored, count(*) AS images, "
    + ", ".join(
        f"avg(coalesce({column}, :worst)) AS {name}, "
        f"coalesce(stddev_samp(coalesce({column}, :worst)), 0) AS {name}_deviation"
        for name, column in MEASURES.items()
    )
    + """ FROM images WHERE batch_id = :batch AND truth IS NOT NULL
        AND (state = 'failed' OR state = 'done' AND error IS NOT NULL)"""
)


def error_moments(db: Connection, batch_id: int) -> Row[Any]:
    """For each of `MEASURES`, its mean and its `_deviation` over `images` images."""
    return db.execute(MOMENTS, {"batch": batch_id, "worst": WORST}).one()


def count_truth_failures(db: Connection, batch_id: int) -> int:
    faulty = (images.c.batch_id == batch_id, images.c.truth_failure.is_not(None))
    return db.scalar(select(func.count()).where(*faulty)) or 0


def boundary_counts(db: Connection, batch_id: int) -> list[Array]:
    """The `rimline.evaluation.boundary_scores.boundary_counts` of each scored map."""
    query = select(boundary_maps.c.counts).join(images)
    query = query.where(images.c.batch_id == batch_id, boundary_maps.c.counts.is_not(None))
    return [np.array(counts) for counts in db.scalars(query)]
