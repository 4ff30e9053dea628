"""An image's one final statement, and reading its result back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import orjson
from sqlalchemy import Connection, Engine, Row, column, text

from rimline.contour import Result
from rimline_store.batches import check_intact
from rimline_store.outlines import encode_contours, unpack_result

RESULTS_A_PAGE = 100
MAX_FAILURE_LENGTH = 1000


@dataclass(frozen=True)
class Scores:
    """An image's agreement with its ground truth. The default is that of an image with none."""

    contours: Sequence[Mapping[str, float]] = ()
    """Each contour's `error`, `missed`, `excess` and `iou`."""
    first: float | None = None
    best_of_5: float | None = None
    best_of_20: float | None = None
    boundary_counts: list[list[float]] | None = None
    failure: str | None = None
    """What was wrong with the truth."""


# Deleting the job is what makes this happen once: a second finisher finds nothing to delete.
# Truth that arrived while the job ran leaves the image pending, with no scores until it has those.
FINISH = text("""
    WITH job AS (
        DELETE FROM jobs WHERE id = :job RETURNING image_id
    ), image AS (
        UPDATE images SET
            state = CASE WHEN truth IS NOT DISTINCT FROM :truth THEN 'done' ELSE 'pending' END,
            (error, best_of_5, best_of_20, truth_failure) = (
                SELECT CAST(:first AS float8), CAST(:best_of_5 AS float8),
                    CAST(:best_of_20 AS float8), CAST(:truth_failure AS text)
                WHERE truth = :truth
            ),
            width = :width, height = :height, points = :points, score = :score, finished_at = now()
        WHERE id = (SELECT image_id FROM job) AND state = 'pending' AND file = :file
        RETURNING id, batch_id, state = 'done' AS done
    ), contour AS (
        INSERT INTO contours
        SELECT image.batch_id, image.id, rank, is_distinct, first_vertex, vertices, score, area,
            x0, y0, x1, y1, scores.*
        FROM image, json_populate_recordset(NULL::contours, CAST(:contours AS json))
            LEFT JOIN LATERAL (SELECT error, missed, excess, iou WHERE done) AS scores ON true
        ON CONFLICT (batch_id, image_id, rank) DO UPDATE SET error = excluded.error,
            missed = excluded.missed, excess = excluded.excess, iou = excluded.iou
    ), map AS (
        INSERT INTO boundary_maps
        SELECT id, :png, CASE WHEN done THEN CAST(:counts AS float8[]) END FROM image
        WHERE CAST(:png AS bytea) IS NOT NULL
        ON CONFLICT (image_id) DO UPDATE SET counts = excluded.counts
    )
    SELECT id FROM image
""").columns(column("id"))

FAIL = text("""
    WITH job AS (DELETE FROM jobs WHERE id = :job RETURNING image_id)
    UPDATE images SET state = 'failed', failure = :failure, finished_at = now()
    WHERE id = (SELECT image_id FROM job) AND state = 'pending'
""")

_RESULTS = """
    SELECT id, name, file, state, failure, truth_failure, width, height, points, figures.*
    FROM (SELECT * FROM images WHERE {condition} ORDER BY id LIMIT :limit) AS images, LATERAL (
        SELECT coalesce(array_agg(vertices), '{{}}') AS vertices,
            coalesce(array_agg(score), '{{}}') AS scores,
            coalesce(array_agg(is_distinct), '{{}}') AS "distinct",
            coalesce(array_agg(error), '{{}}') AS errors
        FROM (
            SELECT * FROM contours WHERE batch_id = images.batch_id AND image_id = images.id
            ORDER BY rank
        ) AS ranked
    ) AS figures
    ORDER BY id
"""
ONE_RESULT = text(_RESULTS.format(condition="id = :image"))
RESULTS_AFTER = text(_RESULTS.format(condition="batch_id = :batch AND id > :after"))

BOUNDARY_MAP = text("SELECT png FROM boundary_maps WHERE image_id = :image")


def finish(
    db: Connection, job: Row[Any], result: Result, scores: Scores, png: bytes | None
) -> bool:
    """Stores the result of a claimed job and ends it. False if it had already ended."""
    points, rows = encode_contours(result.contours)
    for row, figures in zip(rows, scores.contours, strict=False):
        row.update(figures)
    values = {
        "job": job.id,
        "file": job.file,
        "truth": job.truth,
        "truth_failure": scores.failure,
        "width": result.width,
        "height": result.height,
        "points": points,
        "score": rows[0]["score"] if rows else 0.0,
        "contours": orjson.dumps(rows).decode(),
        "first": scores.first,
        "best_of_5": scores.best_of_5,
        "best_of_20": scores.best_of_20,
        "png": png,
        "counts": scores.boundary_counts,
    }
    return db.execute(FINISH, values).first() is not None


def fail(db: Connection, job: str, cause: str) -> None:
    db.execute(FAIL, {"job": job, "failure": cause[:MAX_FAILURE_LENGTH].replace("\0", "")})


def failure_of(row: Row[Any]) -> str | None:
    """Why an image has no result, so that no export passes off an unfinished one as empty."""
    if row.state == "cancelled" and row.points is not None:  # Only its scoring was cancelled.
        return None
    unfinished = {"pending": "not finished yet", "cancelled": "cancelled"}
    return row.failure or unfinished.get(row.state)


def extracted(db: Connection, image_id: int) -> Result | None:
    """An image's contours, whatever its state."""
    row = db.execute(ONE_RESULT, {"image": image_id, "limit": 1}).first()
    return None if row is None or row.points is None else unpack_result(row, row.points)


def results_after(db: Connection, batch_id: int, after: int) -> list[Row[Any]]:
    """A page of a batch's images in the order of their submission, for `unpack_result`."""
    values = {"batch": batch_id, "after": after, "limit": RESULTS_A_PAGE}
    rows = list(db.execute(RESULTS_AFTER, values))
    check_intact(db, batch_id)
    return rows


def stream_rows(engine: Engine, batch_id: int) -> Iterator[Row[Any]]:
    """Every page in turn. No connection is held while the reader works."""
    after = 0
    while True:
        with engine.connect() as db:
            rows = results_after(db, batch_id, after)
        if not rows:
            return
        yield from rows
        after = rows[-1].id


def boundary_map(db: Connection, image_id: int) -> bytes | None:
    png: bytes | None = db.scalar(BOUNDARY_MAP, {"image": image_id})
    return png
