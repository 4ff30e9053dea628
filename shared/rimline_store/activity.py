"""Which worker processes are alive, and the running totals behind the metrics."""

from collections.abc import Mapping

from sqlalchemy import Connection, func, select, text

from rimline_store.database import Lock
from rimline_store.tables import batches, counters, jobs, workers

HEARTBEAT = text("""
    WITH renewed AS (
        UPDATE jobs SET due = now() + make_interval(secs => :lease) WHERE id = :job
    )
    INSERT INTO workers VALUES (:host, :pid, :model, now() + make_interval(secs => :lease))
    ON CONFLICT (host, pid) DO UPDATE SET model = excluded.model, due = excluded.due
""")

# In the order of their names, so that two writers never wait for each other in a circle.
COUNT = text("""
    INSERT INTO counters
    SELECT * FROM unnest(CAST(:names AS text[]), CAST(:amounts AS float8[])) ORDER BY 1
    ON CONFLICT (name) DO UPDATE SET value = counters.value + excluded.value
""")

DISPATCHERS = text(f"""
    SELECT count(*) FROM pg_locks
    WHERE locktype = 'advisory' AND classid = 0 AND objid = {Lock.DISPATCHER_ALIVE.value}
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
""")


def heartbeat(
    db: Connection, host: str, pid: int, model: str, job: str | None, lease: float
) -> None:
    """Renews the leases of a worker process and of the job that it is working on."""
    db.execute(HEARTBEAT, {"host": host, "pid": pid, "model": model, "job": job, "lease": lease})


def sign_off(db: Connection, host: str, pid: int) -> None:
    db.execute(workers.delete().where(workers.c.host == host, workers.c.pid == pid))


def live_workers(db: Connection, host: str | None = None) -> dict[str, int]:
    """The number of worker processes for each model version."""
    query = select(workers.c.model, func.count()).where(workers.c.due > func.now())
    if host is not None:
        query = query.where(workers.c.host == host)
    return dict(db.execute(query.group_by(workers.c.model)).all())


def announce_dispatcher(db: Connection) -> None:
    """Counts among `live_dispatchers` for as long as this connection lasts."""
    db.execute(select(func.pg_advisory_lock_shared(Lock.DISPATCHER_ALIVE.value)))


def live_dispatchers(db: Connection) -> int:
    return int(db.scalar(DISPATCHERS))


def backlog(db: Connection) -> int:
    return int(db.scalar(select(func.sum(batches.c.pending)).where(batches.c.running)) or 0)


def running(db: Connection) -> int:
    return db.scalar(select(func.count()).select_from(jobs)) or 0


def count(db: Connection, amounts: Mapping[str, float]) -> None:
    if amounts:
        db.execute(COUNT, {"names": list(amounts), "amounts": list(map(float, amounts.values()))})


def totals(db: Connection) -> dict[str, float]:
    return dict(db.execute(select(counters.c.name, counters.c.value)).all())
