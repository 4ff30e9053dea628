"""Freeing storage, in small steps that any dispatcher can take up after a crash."""

from sqlalchemy import Engine, func, text

from rimline_store.database import Lock, lock, transaction
from rimline_store.files import FileStore
from rimline_store.tables import tickets, workers

STEP = 500

DELETE_IMAGES = text("""
    WITH gone AS (
        DELETE FROM images WHERE id = ANY (ARRAY(
            SELECT image.id FROM batches, LATERAL (
                SELECT id FROM images WHERE batch_id = batches.id LIMIT :step
            ) AS image
            WHERE deleting LIMIT :step
        )) RETURNING id, batch_id, file, truth
    ), released AS (
        INSERT INTO unused_files
        SELECT sha FROM gone, unnest(ARRAY[file, truth]) AS sha WHERE sha IS NOT NULL
        ON CONFLICT DO NOTHING
    )
    SELECT batch_id, array_agg(id) AS images FROM gone GROUP BY batch_id
""")

DELETE_CONTOURS = text("""
    DELETE FROM contours WHERE batch_id = :batch_id AND image_id = ANY (CAST(:images AS bigint[]))
""")

TAKE_UNUSED = text("""
    DELETE FROM unused_files WHERE file IN (SELECT file FROM unused_files LIMIT :step)
    RETURNING file,
        EXISTS (SELECT FROM images WHERE images.file = unused_files.file)
        OR EXISTS (SELECT FROM images WHERE images.truth = unused_files.file) AS shared
""")

DELETE_BATCHES = text("""
    DELETE FROM batches
    WHERE deleting AND NOT EXISTS (SELECT FROM images WHERE batch_id = batches.id)
""")

HAS_WORK = text("""
    SELECT EXISTS (SELECT FROM batches WHERE deleting) OR EXISTS (SELECT FROM unused_files)
""")


def free_storage(engine: Engine, store: FileStore) -> bool:
    """Removes some of what deleted batches hold. False once nothing is left."""
    with engine.connect() as db:
        if not db.scalar(HAS_WORK):
            return False
    store.check()  # In another store, every file would seem to be gone already.
    with transaction(engine) as db:
        lock(db, Lock.FILES)
        # The rows' removal must be on disk before their files go.
        db.execute(text("SET LOCAL synchronous_commit = on"))
        deleted = db.execute(DELETE_IMAGES, {"step": STEP}).all()
        for batch in deleted:
            db.execute(DELETE_CONTOURS, batch._asdict())
    with transaction(engine) as db:
        lock(db, Lock.FILES)
        unused = db.execute(TAKE_UNUSED, {"step": 2 * STEP}).all()
        store.delete([row.file for row in unused if not row.shared])
        if not unused:
            db.execute(DELETE_BATCHES)
    return True


def tidy(engine: Engine) -> None:
    """Keeps the tables of work in flight small: autovacuum comes only once a minute."""
    with engine.connect() as db:
        for table in (tickets, workers):
            db.execute(table.delete().where(table.c.due < func.now()))
        db.execute(text("VACUUM (SKIP_LOCKED, TRUNCATE false) jobs, runs, graphs, workers"))
