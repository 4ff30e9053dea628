"""Pages come from their indexes on the Postgres that the stack installs, whichever is at hand."""

from typing import get_args

import pytest
from sqlalchemy import text

from rimline_services.schemas import ContourSort
from rimline_store.database import API_SESSION, connect
from rimline_store.filters import ContourFilter
from rimline_store.paging import Paging
from rimline_store.plans import choose_plan
from rimline_store.queries import find_contours
from rimline_store.settings import Settings
from tests.service.helpers import ServersAlone, hide_installed_servers, store_contours

PAGE = 10
IMAGES = """INSERT INTO images (batch_id, name, file, recipe, state, points)
    SELECT 1, n, '', '', 'done', '' FROM generate_series(1, 1000) AS n"""
CONTOURS = """INSERT INTO contours
    SELECT 1, id, rank, rank = 1, 0, 3, random() / rank, random() * rank, 0, 0, 9, 9, random()
    FROM images, generate_series(1, 20) AS rank"""
# For an index, this counts the entries that it gave.
ROWS_READ = """SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
    WHERE relname LIKE '%contours%'"""


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    settings = Settings(home=home, port=0, database_url=None, broker_url=None, storage=None)
    with pytest.MonkeyPatch.context() as bare:
        hide_installed_servers(bare)
        with ServersAlone(settings, lasting=True) as stack:
            engine = connect(stack.settings, session=API_SESSION)
            with engine.connect() as db:
                store_contours(db, "birds", [])
                for statement in ("SELECT setseed(0)", IMAGES, CONTOURS, "VACUUM ANALYZE"):
                    db.execute(text(statement))
                yield db
            engine.dispose()


@pytest.mark.parametrize("sort", get_args(ContourSort))
@pytest.mark.parametrize("filters", [{}, {"batch": 1}, {"batch": 1, "distinct": True}], ids=str)
def test_a_page_reads_little_more_than_it_gives(stored, filters, sort):
    choose_plan.cache_clear()
    wanted, after = ContourFilter(**filters), None
    for _ in range(2):
        stored.execute(text("BEGIN"))
        before = stored.scalar(text(ROWS_READ))
        after = find_contours(stored, wanted, Paging(sort, after, PAGE)).next
        read = stored.scalar(text(ROWS_READ)) - before
        stored.execute(text("ROLLBACK"))
        assert after
        assert PAGE < read < 30 * PAGE
