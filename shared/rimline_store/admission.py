"""What the dispatcher does to jobs: admitting a window of them, and recovering lost ones."""

from typing import Any

from sqlalchemy import Connection, Row, text

from rimline_store import jobs, results

MAX_BACKOFF_DOUBLINGS = 6

_NEXT = """
    SELECT id, batch_id, file, recipe FROM images
    WHERE batch_id = neediest.id AND state = 'pending' AND id NOT IN (SELECT image_id FROM started)
"""

# A free slot goes to the batch with the fewest running, so a small batch overtakes a large one.
# An image waits while its twin (same file and recipe) is computed, and then takes those contours.
# Scoring needs no model, so any worker does it for a batch whose own are gone.
ADMIT = text(f"""
    WITH started AS MATERIALIZED (
        SELECT jobs.image_id, jobs.batch_id, jobs.model, images.file, images.recipe
        FROM jobs, LATERAL (SELECT * FROM images WHERE id = jobs.image_id LIMIT 1) AS images
    ), room AS MATERIALIZED (
        SELECT model, count(*) AS processes,
            count(*) * :window - (SELECT count(*) FROM started WHERE model = workers.model) AS free
        FROM workers WHERE due > now() GROUP BY model
    ), served AS MATERIALIZED (
        SELECT id, room.model IS NULL AS only_scores,
            coalesce(room.model, (SELECT min(model) FROM room)) AS model
        FROM batches LEFT JOIN room USING (model)
        WHERE running AND (room.model IS NOT NULL OR EXISTS (
            SELECT FROM images
            WHERE batch_id = batches.id AND state = 'pending' AND points IS NOT NULL OFFSET 0
        ))
    ), neediest AS MATERIALIZED (
        SELECT batch.*, room.* FROM room, LATERAL (
            SELECT id, only_scores, coalesce(busy, 0) AS busy FROM served LEFT JOIN (
                SELECT batch_id AS id, count(*) AS busy FROM started GROUP BY batch_id
            ) AS loads USING (id)
            WHERE model = room.model
            ORDER BY 3, 1 LIMIT room.processes * :window
        ) AS batch
        WHERE free > 0
    ), waiting AS MATERIALIZED (
        SELECT next.*, model, free,
            busy + row_number() OVER (PARTITION BY next.batch_id ORDER BY next.id) AS place,
            row_number() OVER (PARTITION BY next.file, next.recipe ORDER BY next.id) AS copy
        FROM neediest, LATERAL (
            ({_NEXT} AND NOT only_scores ORDER BY id LIMIT free)
            UNION ALL ({_NEXT} AND only_scores AND points IS NOT NULL ORDER BY id LIMIT free)
        ) AS next
    ), chosen AS (
        SELECT *, row_number() OVER (PARTITION BY model ORDER BY place, id) AS turn FROM waiting
        WHERE copy = 1 AND (file, recipe) NOT IN (SELECT file, recipe FROM started) OR EXISTS (
            SELECT FROM images
            WHERE file = waiting.file AND recipe = waiting.recipe AND points IS NOT NULL OFFSET 0
        )
    ), admitted AS (
        INSERT INTO jobs (image_id, batch_id, model, due)
        SELECT id, batch_id, model, now() + make_interval(secs => :lease) FROM chosen
        WHERE turn <= free ORDER BY turn
        ON CONFLICT DO NOTHING RETURNING id, model
    )
    SELECT model, processes, ARRAY(
        SELECT CAST(id AS text) FROM admitted WHERE model = room.model
    ) AS jobs
    FROM room WHERE model IN (SELECT model FROM served)
""")

# Some process started on these and went silent. What it held in memory is gone.
ABANDONED = text("""
    SELECT id, image_id, batch_id, model, attempt FROM jobs
    WHERE due < now() AND active > 0 FOR UPDATE SKIP LOCKED
""")

RESTART = text("""
    INSERT INTO jobs (image_id, batch_id, model, attempt, due)
    VALUES (:image_id, :batch_id, :model, :attempt + 1, now() + make_interval(secs => :lease))
    RETURNING id
""")

# No process is at work on these. Their messages are lost, or still queued behind slow work: so
# resending costs no attempt, keeps what is done, and waits twice as long each time.
OVERDUE = text("""
    UPDATE jobs SET resends = resends + 1,
        due = now() + make_interval(secs => :lease * 2 ^ least(resends, :doublings))
    WHERE id IN (
        SELECT id FROM jobs
        WHERE due < now() AND active = 0
          AND model IN (SELECT model FROM workers WHERE due > now())
        FOR UPDATE SKIP LOCKED
    )
    RETURNING id, image_id, batch_id, model, scale, ARRAY(
        SELECT generate_series(0, jobs.runs - 1)
        EXCEPT SELECT prior FROM runs WHERE job_id = jobs.id AND scale = jobs.scale ORDER BY 1
    ) AS missing
""")

DROP_UNSERVED = text("""
    DELETE FROM jobs WHERE id IN (
        SELECT id FROM jobs
        WHERE due < now() AND active = 0
          AND model NOT IN (SELECT model FROM workers WHERE due > now())
          AND (SELECT points IS NOT NULL FROM images WHERE id = image_id)
        FOR UPDATE SKIP LOCKED
    )
""")

FORGET_RESENDS = text("""
    UPDATE jobs SET resends = 0
    WHERE id IN (SELECT id FROM jobs WHERE resends > 0 FOR UPDATE SKIP LOCKED)
""")


def admit(db: Connection, window: int, lease: float) -> list[Row[Any]]:
    """Fills `window` slots for each live worker process. The caller holds `Lock.DISPATCH`.

    Gives a row for each `model` with both work and workers: its `processes` and its new `jobs`.
    """
    return list(db.execute(ADMIT, {"window": window, "lease": lease}))


def restart_abandoned(
    db: Connection, attempts: int, lease: float
) -> list[tuple[Row[Any], str | None]]:
    """Each job whose process died, with the id of its next attempt, or None if it has failed."""
    outcomes: list[tuple[Row[Any], str | None]] = []
    for job in db.execute(ABANDONED).all():
        if job.attempt >= attempts:
            cause = f"its worker died or ran out of time in each of {job.attempt} attempts"
            results.fail(db, job.id, cause)
            outcomes.append((job, None))
        else:
            jobs.give_back(db, job.id)
            outcomes.append((job, db.scalar(RESTART, {**job._asdict(), "lease": lease})))
    return outcomes


def overdue(db: Connection, lease: float) -> list[Row[Any]]:
    """Jobs whose messages should be sent again, with the runs that their scale is `missing`."""
    return list(db.execute(OVERDUE, {"lease": lease, "doublings": MAX_BACKOFF_DOUBLINGS}))


def drop_unserved(db: Connection) -> None:
    """Drops scoring that was sent to workers who have all left, for `admit` to give to others."""
    db.execute(DROP_UNSERVED)


def forget_resends(db: Connection) -> None:
    """While Redis is down nothing is queued, so there is no reason to wait longer each time."""
    db.execute(FORGET_RESENDS)


def forget_work_in_flight(db: Connection) -> None:
    """Leaves the tables as a crash of Postgres would: every unfinished image is plainly pending."""
    db.execute(text("TRUNCATE jobs, runs, graphs, workers"))
