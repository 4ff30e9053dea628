"""A new batch, which Postgres takes to have one row until it has analysed it."""

import itertools
from contextlib import contextmanager

import pytest
from sqlalchemy import text

from benchmarks.service_rig import until
from rimline_store import ingestion, plans, queries
from rimline_store.files import FileStore
from rimline_store.filters import ContourFilter
from rimline_store.paging import Paging
from tests.service.helpers import store_contours

NEW, RANKS = 400, 3
IMAGES = """INSERT INTO images (batch_id, name, file, recipe, state, failure)
    SELECT :batch, :folder || n % 2 || '/' || n, '', '', 'failed', 'unread'
    FROM generate_series(1, :images) AS n"""
OUTLINES = """INSERT INTO contours SELECT batch_id, id, rank, false, 0, 3, random(), id,
    0, 0, 4 * batch_id, 9 FROM images, generate_series(1, :ranks) AS rank WHERE batch_id = :batch"""
CONTOURS = """INSERT INTO contours SELECT :batch, n, 1, false, 0, 3, n, n, n, n, n, n
    FROM generate_series(1, :rows) AS n"""
ROWS_READ = "SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_xact_user_tables"
VACUUMED = "SELECT n_ins_since_vacuum = 0 FROM pg_stat_user_tables WHERE relname = 'contours'"


def _expected_rows(db, table, batch):
    plan = db.scalar(text(f"EXPLAIN (FORMAT JSON) SELECT FROM {table} WHERE batch_id = {batch}"))
    return plan[0]["Plan"]["Plan Rows"]


@pytest.fixture
def unseen(api_db):
    """Batch 2 came after the last analysis."""
    for table in ("images", "contours"):
        api_db.execute(text(f"ALTER TABLE {table} SET (autovacuum_enabled = off)"))
    for batch, folder, images in ((1, "ants", 20_000), (2, "cats", NEW)):
        api_db.execute(text("ANALYZE"))
        store_contours(api_db, folder, [])
        api_db.execute(text(IMAGES), {"batch": batch, "folder": folder, "images": images})
        api_db.execute(text(OUTLINES), {"batch": batch, "ranks": RANKS})
    assert _expected_rows(api_db, "contours", 2) == _expected_rows(api_db, "images", 2) == 1
    return api_db


@contextmanager
def _reading_the_batch_a_few_times(db):
    db.execute(text("BEGIN"))
    before = db.scalar(text(ROWS_READ))
    yield
    assert 0 < db.scalar(text(ROWS_READ)) - before < 6 * NEW * RANKS
    db.execute(text("ROLLBACK"))


def test_no_plan_for_a_name_reads_the_images_for_each_contour(unseen, monkeypatch):
    names, sorts = ("cats1/*", "*1", "cats1/7"), ("id", "-id", "-score")
    for plan, name, sort in itertools.product(plans.Plan, names, sorts):
        monkeypatch.setattr(queries, "choose_plan", lambda *_, plan=plan: plan)
        wanted = ContourFilter(2, name, overlaps=(8, 8, 9, 9))
        with _reading_the_batch_a_few_times(unseen):
            assert queries.find_contours(unseen, wanted, Paging(sort)).rows


@pytest.mark.parametrize(("folder", "added"), [("cats", 0), ("dogs", NEW)])
def test_an_upload_does_not_read_the_images_for_each_name(
    unseen, tmp_path, monkeypatch, folder, added
):
    @contextmanager
    def counted(_):
        with _reading_the_batch_a_few_times(unseen):
            yield unseen

    monkeypatch.setattr(ingestion, "transaction", counted)
    (store := FileStore(str(tmp_path))).mark()
    names = (f"{folder}{n % 2}/{n}" for n in range(1, NEW + 1))
    entries = [ingestion.Entry(name, failure="still unread") for name in names]
    assert ingestion.add_images(unseen.engine, store, 2, entries, {}, 1).added == added


def _configure(db, change):
    db.execute(text(f"ALTER SYSTEM {change}"))
    db.execute(text("SELECT pg_reload_conf()"))


@pytest.fixture
def eager_autovacuum(db):
    """It looks every second, where it would every minute."""
    _configure(db, "SET autovacuum_naptime = 1")
    yield
    _configure(db, "RESET autovacuum_naptime")


def test_autovacuum_comes_for_a_batch_of_under_a_tenth(api_db, eager_autovacuum):
    def is_known(batch, rows):
        analysed = _expected_rows(api_db, "contours", batch) > rows / 2
        return analysed and api_db.scalar(text(VACUUMED))

    for batch, rows in ((1, 120_000), (2, 11_000)):
        api_db.execute(text(CONTOURS), {"batch": batch, "rows": rows})
        assert until(lambda batch=batch, rows=rows: is_known(batch, rows))
