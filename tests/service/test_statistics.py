"""Postgres learns of a new batch, though it is a small share of what is stored."""

import pytest
from sqlalchemy import text

from benchmarks.service_rig import until
from rimline_store import ingestion
from rimline_store.database import API_SESSION, connect
from rimline_store.files import FileStore
from tests.service.helpers import store_contours

IMAGES = """INSERT INTO images (batch_id, name, file, recipe, state)
    SELECT 1, n, '', '', 'cancelled' FROM generate_series(1, 10000) AS n"""
CONTOURS = """INSERT INTO contours SELECT :batch, n, 1, false, 0, 3, n, n, n, n, n, n
    FROM generate_series(1, :rows) AS n"""
VACUUMED = "SELECT n_ins_since_vacuum = 0 FROM pg_stat_user_tables WHERE relname = 'contours'"


def _expected_rows(db, table, batch):
    plan = db.scalar(text(f"EXPLAIN (FORMAT JSON) SELECT FROM {table} WHERE batch_id = {batch}"))
    return plan[0]["Plan"]["Plan Rows"]


@pytest.fixture
def engine(empty):
    yield (engine := connect(empty, session=API_SESSION))
    engine.dispose()


def test_an_upload_shows_postgres_its_batch(engine, api_db, tmp_path):
    for name in ("old", "new"):
        store_contours(api_db, name, [])
    api_db.execute(text(IMAGES))
    api_db.execute(text("ANALYZE images"))
    (store := FileStore(str(tmp_path))).mark()
    for total in range(100, 700, 100):
        entries = [ingestion.Entry(f"{total} {n}", failure="unread") for n in range(100)]
        ingestion.add_images(engine, store, 2, entries, {}, 1)
        assert total == 100 or _expected_rows(api_db, "images", 2) >= total / 2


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
