"""The migrations, and the statements that must hold under repeats and races."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from alembic import command
from sqlalchemy import NullPool, create_engine, text

from rimline.contour import Contour, Result
from rimline.options import Options
from rimline.photos.source import Source
from rimline_store import activity, admission, batches, jobs, queries, results
from rimline_store.database import connect, database_url
from rimline_store.errors import SettingsError
from rimline_store.filters import ContourFilter
from rimline_store.outlines import decode_points
from rimline_store.paging import Paging
from rimline_store.schema import alembic_config, migrate
from rimline_store.tables import metadata
from tests.service.helpers import new_batch, new_photo, store_contours

MODEL = "e" * 16


def test_migrations_run_at_once_build_exactly_the_tables(empty):
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(migrate, [empty] * 2))
    with create_engine(database_url(empty), poolclass=NullPool).begin() as db:
        command.check(alembic_config(db))
        # What Alembic does not compare: checks, the conditions of indexes, and what is unlogged.
        migrated = _details(db, "public")
        db.execute(text("CREATE SCHEMA declared"))
        db.execute(text("SET search_path = declared"))
        metadata.create_all(db, checkfirst=False)
        assert migrated == _details(db, "declared")


def _details(db, schema):
    query = """
        SELECT relname, CAST(relpersistence AS text), replace(pg_get_indexdef(oid), :schema, '')
        FROM pg_class WHERE relnamespace = CAST(:schema AS regnamespace) AND relkind IN ('r', 'i')
          AND relname NOT LIKE 'alembic%'
        UNION SELECT conname, '', pg_get_constraintdef(oid) FROM pg_constraint
        WHERE connamespace = CAST(:schema AS regnamespace) AND contype = 'c'
    """
    return set(db.execute(text(query), {"schema": schema}).all())


def test_contours_stored_under_the_first_schema_are_found_after_migrating(empty):
    points = np.array([[1.5, 2], [30, 2.25], [30, 40]])
    with create_engine(database_url(empty), poolclass=NullPool).begin() as db:
        command.upgrade(alembic_config(db), "0001")
        store_contours(db, "old", [[Contour(points, 0.5), Contour(points + 50, 0.25)]])
    migrate(empty)
    with create_engine(database_url(empty), poolclass=NullPool).begin() as db:
        for region, expected in ((None, [points, points + 50]), ((0, 0, 45, 45), [points])):
            page = queries.find_contours(db, ContourFilter(within=region), Paging())
            assert np.array_equal([decode_points(row.points) for row in page.rows], expected)


def test_a_database_of_a_later_version_is_left_alone(empty):
    migrate(empty)
    with create_engine(database_url(empty), poolclass=NullPool).begin() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(SettingsError, match="later version"):
        migrate(empty)


@pytest.fixture
def job(client, db):
    """The id of a job that no worker will take, of a batch that is deleted afterwards."""
    batch = new_batch(client, model=MODEL)
    client.upload(batch, [Source("a.png", new_photo())])
    admit = """INSERT INTO jobs (image_id, batch_id, model, due)
        SELECT id, batch_id, :model, 'infinity' FROM images WHERE batch_id = :batch RETURNING id"""
    yield db.scalar(text(admit), {"model": MODEL, "batch": batch.id})
    client.delete(batch)


def test_a_job_is_claimed_once_and_only_with_its_model(db, job):
    claims = [jobs.claim_image(db, job, model, 60) for model in ("d" * 16, MODEL, MODEL)]
    assert [claim is not None for claim in claims] == [False, True, False]


def test_exactly_one_of_many_repeated_runs_ends_a_scale(service, db, job):
    engine = connect(service.settings, connections=8)

    def record(scale, prior):
        with engine.connect() as own:
            return jobs.record_runs(own, job, scale, {prior % 4: bytes([prior % 4] * prior)})

    with ThreadPoolExecutor(8) as threads:
        for scale in range(30):
            jobs.open_scale(db, job, scale, b"", 4)
            assert sum(threads.map(record, [scale] * 8, range(1, 9))) == 1
            assert sorted(run[0] for run in jobs.other_runs(db, job, scale, [2])) == [0, 1, 3]
    assert not record(3, 1)
    engine.dispose()


def test_an_image_ends_once(db, job):
    claim, ending = jobs.claim_image(db, job, MODEL, 60), (Result("", 1, 1), results.Scores(), None)
    assert [results.finish(db, claim, *ending) for _ in range(2)] == [True, False]
    results.fail(db, job, "too late")
    counts = text("SELECT pending, done, failed FROM batches WHERE id = :id")
    assert db.execute(counts, {"id": claim.batch_id}).one() == (0, 1, 0)


@pytest.mark.parametrize(("truth", "state", "kept"), [("a", "done", 1), ("b", "pending", 0)])
def test_scores_are_kept_only_for_the_present_truth(db, job, truth, state, kept):
    set_truth = text(
        "UPDATE images SET truth = :truth WHERE id = (SELECT image_id FROM jobs WHERE id = :job)"
    )
    db.execute(set_truth, {"truth": "a" * 64, "job": job})
    claim = jobs.claim_image(db, job, MODEL, 60)
    db.execute(set_truth, {"truth": truth * 64, "job": job})
    result = Result("", 9, 9, [Contour(np.array([[0.0, 0], [5, 0], [5, 5]]), 0.5)])
    figures = dict.fromkeys(("error", "missed", "excess", "iou"), 0.5)
    assert results.finish(db, claim, result, results.Scores([figures], 1, 1, 1, [[2.0]]), b"png")
    stored = text("""
        SELECT state, num_nonnulls(images.error, best_of_5, best_of_20),
            num_nonnulls(contours.error, missed, excess, iou), num_nonnulls(counts)
        FROM images JOIN contours ON image_id = id JOIN boundary_maps USING (image_id)
        WHERE id = :id
    """)
    assert db.execute(stored, {"id": claim.image_id}).one() == (state, 3 * kept, 4 * kept, kept)


def test_free_slots_go_to_the_batches_with_the_fewest_running(empty):
    migrate(empty)
    engine = connect(empty)
    with engine.connect() as db:

        def add(name, images):
            batch = batches.open_batch(db, name, Options(), MODEL, None)
            rows = """INSERT INTO images (batch_id, name, file, recipe, state)
                SELECT :batch, n, :name || n, '', 'pending' FROM generate_series(1, :images) AS n"""
            db.execute(text(rows), {"batch": batch, "name": name, "images": images})

        def running(processes):
            for pid in range(processes):
                activity.heartbeat(db, "host", pid, MODEL, None, 60)
            admission.admit(db, window=6, lease=60)
            counts = "SELECT name, count(*) FROM jobs JOIN batches b ON b.id = batch_id GROUP BY 1"
            return dict(db.execute(text(counts)).all())

        add("large", 1000)
        assert (running(0), running(1), running(1)) == ({}, {"large": 6}, {"large": 6})
        add("small", 2)
        add("medium", 100)
        assert running(2) == {"large": 6, "small": 2, "medium": 4}
        assert running(3) == {"large": 8, "small": 2, "medium": 8}
    engine.dispose()
