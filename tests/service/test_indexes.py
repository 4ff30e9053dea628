"""Pages come from their indexes on the Postgres that the stack installs, and on a later one."""

from typing import get_args

import pytest
from sqlalchemy import text

from rimline_services.schemas import ContourSort
from rimline_services.stack import binaries
from rimline_store import queries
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
    SELECT 1, id, rank, rank = 1, 0, 3, random() / rank, random() * rank, 0, 0, 9, 9,
        CASE WHEN rank > 10 THEN 2 ELSE random() END
    FROM images, generate_series(1, 20) AS rank"""
READ = """
    SELECT sum(pg_stat_get_xact_tuples_returned(oid)), sum(pg_stat_get_xact_blocks_fetched(oid))
    FROM pg_class WHERE relname LIKE '%contours%'
"""


@pytest.fixture(scope="module", params=[binaries.DEFAULT_POSTGRES, 18])
def stored(request, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    settings = Settings(home=home, port=0, database_url=None, broker_url=None, storage=None)
    with pytest.MonkeyPatch.context() as bare:
        hide_installed_servers(bare)
        bare.setattr(binaries, "DEFAULT_POSTGRES", request.param)
        with ServersAlone(settings, lasting=True) as stack:
            engine = connect(stack.settings, session=API_SESSION)
            with engine.connect() as db:
                store_contours(db, "birds", [])
                for statement in ("SELECT setseed(0)", IMAGES, CONTOURS, "VACUUM ANALYZE"):
                    db.execute(text(statement))
                yield db
            engine.dispose()


def _read(db, wanted, paging):
    """The page, and the rows or index entries and the blocks that were read for it."""
    choose_plan.cache_clear()
    choose_plan(db, wanted, paging.key)  # Its counts are not the page's.
    db.execute(text("BEGIN"))
    before = db.execute(text(READ)).one()
    page = find_contours(db, wanted, paging)
    after = db.execute(text(READ)).one()
    db.execute(text("ROLLBACK"))
    return page, after[0] - before[0], after[1] - before[1]


@pytest.mark.parametrize("sort", get_args(ContourSort))
@pytest.mark.parametrize("filters", [{}, {"batch": 1}, {"batch": 1, "distinct": True}], ids=str)
def test_a_page_reads_little_more_than_it_gives(stored, filters, sort):
    after = None
    for _ in range(2):
        page, rows, _ = _read(stored, ContourFilter(**filters), Paging(sort, after, PAGE))
        after = page.next
        assert after
        assert PAGE < rows < 30 * PAGE


def _from(sort, at):
    return Paging(sort, Paging(sort).cursor([at, 1, 1]), PAGE)


@pytest.mark.parametrize(
    ("filters", "sort", "at"),
    [
        ({"error": (0.1, 0.9)}, "error", 0.8),
        ({"error": (0.1, 0.9)}, "-error", 0.2),
        ({"within": (0, 0, 10, 10)}, "-area", 0.5),
    ],
    ids=str,
)
def test_a_deep_page_within_bounds_costs_what_the_first_does(stored, filters, sort, at):
    wanted = ContourFilter(1, **filters)
    first, deep = (_read(stored, wanted, p)[2] for p in (Paging(sort, limit=PAGE), _from(sort, at)))
    assert 0 < deep < 2 * first


def test_a_page_of_many_batches_costs_the_same_deep_among_ties(stored, monkeypatch):
    monkeypatch.setattr(queries, "FEW_BATCHES", 0)
    first, deep = (
        _read(stored, ContourFilter(), Paging("-error", after, PAGE))[2]
        for after in (None, "-error_2.0_10_1")
    )
    assert 0 < deep < 2 * first


@pytest.mark.parametrize("sort", ["error", "-error"])
@pytest.mark.parametrize("at", [0.01, 0.1, 0.5, 0.9, 0.99])
def test_bounds_hold_from_any_cursor(stored, sort, at):
    paging = _from(sort, at)
    page = find_contours(stored, ContourFilter(1, error=(0.1, 0.9)), paging)
    errors = stored.scalars(text("SELECT error FROM contours WHERE error BETWEEN 0.1 AND 0.9"))
    beyond = (error for error in errors if (error < at) == paging.falling)
    assert [row.error for row in page.rows] == sorted(beyond, reverse=paging.falling)[:PAGE]
