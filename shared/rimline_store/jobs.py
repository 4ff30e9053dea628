"""What a worker does to a job. Each function is one statement, and harmless when repeated."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnClause, Connection, Row, column, text

# `twin` is an image that already has contours for this file and recipe. It is this very one if that
# will do: another could be deleted meanwhile, and a scoring process may have another model.
_CLAIM = """
    UPDATE jobs SET active = active + 1, resends = 0, due = now() + make_interval(secs => :lease)
    FROM images, batches
    WHERE jobs.id = :job AND jobs.model = :model AND {condition}
      AND images.id = jobs.image_id AND batches.id = jobs.batch_id
    RETURNING jobs.id, jobs.image_id, jobs.batch_id, jobs.priors, images.file, images.truth,
        batches.options, batches.boundaries, {extra}
"""
# Named here, SQLAlchemy need not work the columns out from each answer.
_CLAIMED: list[ColumnClause[Any]] = [
    *map(column, ("id", "image_id", "batch_id", "priors", "file", "truth")),
    *map(column, ("options", "boundaries", "twin")),
]

CLAIM_IMAGE = text(
    _CLAIM.format(
        condition="scale IS NULL AND active = 0",
        extra="""CASE WHEN images.points IS NOT NULL THEN images.id ELSE (
            SELECT twin.id FROM images AS twin
            WHERE twin.file = images.file AND twin.recipe = images.recipe
              AND twin.points IS NOT NULL
            LIMIT 1
        ) END AS twin""",
    )
).columns(*_CLAIMED)

CLAIM_RUNS = text(
    _CLAIM.format(condition="scale = :scale AND remaining > 0", extra="NULL AS twin")
).columns(*_CLAIMED)

OPEN_SCALE = text("""
    UPDATE jobs SET scale = :scale, priors = :priors, runs = :runs, remaining = :runs
    WHERE id = :job RETURNING id
""")

STORE_GRAPH = text("""
    INSERT INTO graphs SELECT id, :scale, :graph FROM jobs WHERE id = :job FOR KEY SHARE
    ON CONFLICT DO NOTHING
""")

LOAD_GRAPH = text("SELECT graph FROM graphs WHERE job_id = :job AND scale = :scale")

# Counting the rows of `runs` would let the last two finishers both see one missing. The counter
# is lowered under the job's row lock, by the number of runs that were really new.
RECORD_RUNS = text("""
    WITH job AS (
        SELECT id FROM jobs WHERE id = :job AND scale = :scale FOR NO KEY UPDATE
    ), inserted AS (
        INSERT INTO runs
        SELECT job.id, :scale, prior, substring(:candidates FROM start + 1 FOR size)
        FROM job, unnest(CAST(:priors AS int[]), CAST(:starts AS int[]), CAST(:sizes AS int[]))
            AS run (prior, start, size)
        ON CONFLICT DO NOTHING RETURNING prior
    )
    UPDATE jobs SET remaining = remaining - (SELECT count(*) FROM inserted)
    WHERE id = (SELECT id FROM job)
    RETURNING remaining = 0 AND EXISTS (SELECT FROM inserted)
""")

OTHER_RUNS = text("""
    SELECT candidates FROM runs
    WHERE job_id = :job AND scale = :scale AND prior <> ALL (CAST(:priors AS int[]))
""")

RELEASE = text("""
    UPDATE jobs SET active = active - 1, due = now() + make_interval(secs => :lease)
    WHERE id = :job
""")


def claim_image(db: Connection, job: str, model: str, lease: float) -> Row[Any] | None:
    """Counts the start of a prepare task, unless the message is stale or repeated."""
    return db.execute(CLAIM_IMAGE, {"job": job, "model": model, "lease": lease}).first()


def claim_runs(db: Connection, job: str, scale: int, model: str, lease: float) -> Row[Any] | None:
    """Counts the start of a grouping task, unless its scale is complete."""
    values = {"job": job, "scale": scale, "model": model, "lease": lease}
    return db.execute(CLAIM_RUNS, values).first()


def release(db: Connection, job: str, lease: float) -> None:
    """Counts the end of a task. A start with no end tells the dispatcher that a process died."""
    db.execute(RELEASE, {"job": job, "lease": lease})


def give_back(db: Connection, job: str) -> None:
    """Drops a job that an outage interrupted. Its image is admitted again, with no blame."""
    db.execute(text("DELETE FROM jobs WHERE id = :job"), {"job": job})


def open_scale(db: Connection, job: str, scale: int, priors: bytes, runs: int) -> bool:
    """Sets up the barrier for a scale's runs. False if the job was cancelled or restarted."""
    values = {"job": job, "scale": scale, "priors": priors, "runs": runs}
    return db.execute(OPEN_SCALE, values).first() is not None


def store_graph(db: Connection, job: str, scale: int, graph: bytes) -> None:
    db.execute(STORE_GRAPH, {"job": job, "scale": scale, "graph": graph})


def load_graph(db: Connection, job: str, scale: int) -> bytes | None:
    graph: bytes | None = db.scalar(LOAD_GRAPH, {"job": job, "scale": scale})
    return graph


def record_runs(db: Connection, job: str, scale: int, candidates: Mapping[int, bytes]) -> bool:
    """Stores runs' results by prior. True for exactly one caller: the one who ends the scale."""
    sizes = [len(data) for data in candidates.values()]
    values = {
        "job": job,
        "scale": scale,
        "priors": list(candidates),
        "starts": [sum(sizes[:index]) for index in range(len(sizes))],
        "sizes": sizes,
        "candidates": b"".join(candidates.values()),
    }
    return bool(db.scalar(RECORD_RUNS, values))


def other_runs(db: Connection, job: str, scale: int, priors: Sequence[int]) -> list[bytes]:
    """The results of a scale's runs, except those of `priors`."""
    return list(db.scalars(OTHER_RUNS, {"job": job, "scale": scale, "priors": list(priors)}))
