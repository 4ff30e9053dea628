"""Queries on many batches at once, under every plan, held against plain Python."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import select, text

from rimline.contour import Contour
from rimline_store import queries
from rimline_store.database import API_SESSION, connect
from rimline_store.filters import ContourFilter
from rimline_store.merging import in_every_batch, narrowed
from rimline_store.paging import Paging
from rimline_store.plans import Plan, choose_plan
from rimline_store.schema import migrate
from rimline_store.tables import batches, contours, images
from tests.service.helpers import store_contours

SIZES = (6, 0, 30, 1, 9, 9, 3, 12, 5)
SORTS = [sign + key for key in ("id", "score", "error", "area") for sign in ("", "-")]
FILTERS = {
    "name": ("1*", lambda c: c.name.startswith("1")),
    "rank": ((2, 2), lambda c: c.rank == 2),
    "score": ((0.5, None), lambda c: c.score >= 0.5),
    "error": ((None, 0.5), lambda c: c.error is not None and c.error <= 0.5),
    "area": ((200, 1500), lambda c: 200 <= c.area <= 1500),
    "within": ((0, 0, 90, 95), lambda c: c.x1 <= 90 and c.y1 <= 95),
}


@pytest.fixture
def db(empty):
    """Batches of unlike sizes with many ties. The oldest has the newest images, two have no
    errors, and the last is being deleted."""
    migrate(empty)
    choose_plan.cache_clear()
    engine, random = connect(empty, session=API_SESSION), np.random.default_rng(0)
    with engine.connect() as db:
        for number, size in enumerate((*SIZES, 4)):
            corners = random.integers(0, 100, (size, 4, 3, 2)).astype(float)
            results = [[Contour(p, random.integers(9) / 8) for p in each] for each in corners]
            store_contours(db, f"batch {number}", results)
        late = len(SIZES) + 1
        db.execute(text(f"UPDATE images SET name = 'late ' || name WHERE batch_id = {late}"))
        for table in ("images", "contours"):
            db.execute(text(f"UPDATE {table} SET batch_id = 1 WHERE batch_id = {late}"))
        db.execute(text("UPDATE contours SET error = 1 - score WHERE batch_id NOT IN (4, 5)"))
        db.execute(text(f"UPDATE batches SET deleting = true WHERE id = {len(SIZES)}"))
        yield db
    engine.dispose()


def _expected(db, names, sort):
    every = select(contours, images.c.name).join(images, images.c.id == contours.c.image_id)
    figure = sort.removeprefix("-").replace("id", "image_id")
    keys = sorted(
        (getattr(c, figure), c.image_id, c.rank)
        for c in db.execute(every.where(contours.c.batch_id != len(SIZES)))
        if getattr(c, figure) is not None and all(FILTERS[name][1](c) for name in names)
    )
    return [key[1:] for key in (keys[::-1] if sort.startswith("-") else keys)]


def _found(db, wanted, sort, limit, plan):
    found, after = [], None
    with mock.patch.object(queries, "choose_plan", return_value=plan):
        while True:
            page = queries.find_contours(db, wanted, Paging(sort, after, limit))
            found += [(row.image_id, row.rank) for row in page.rows]
            if (after := page.next) is None:
                return found
            assert len(page.rows) == limit


@settings(
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    names=st.lists(st.sampled_from(sorted(FILTERS)), max_size=2, unique=True),
    sort=st.sampled_from(SORTS),
    limit=st.integers(8, 60),
)
def test_every_plan_gives_the_same_pages(db, names, sort, limit):
    wanted = ContourFilter(**{name: FILTERS[name][0] for name in names})
    expected = _expected(db, names, sort)
    for plan in Plan:
        assert _found(db, wanted, sort, limit, plan) == expected, plan


@pytest.mark.parametrize("sort", ["id", "-id", "area", "-area"])
def test_the_batches_give_far_less_than_a_page_each(db, sort):
    paging = Paging(sort, limit=10)
    keys = select(contours).where(contours.c.batch_id == batches.c.id)
    keys = paging.apply(keys, list(contours.c[paging.contour_keys]))
    whole = db.execute(in_every_batch(keys)).all()
    cut = db.execute(in_every_batch(narrowed(db, keys, paging)[0])).all()
    assert paging.limit < len(cut) < len(whole) / 2


def test_a_page_is_whole_though_contours_go_once_its_end_is_found(db):
    def find_end_then_delete(*arguments):
        attempts = narrowed(*arguments)
        db.execute(text("DELETE FROM contours WHERE score > 0.5"))
        return attempts

    with mock.patch.object(queries, "narrowed", find_end_then_delete):
        found = _found(db, ContourFilter(), "-score", 10, Plan.WALK)
    assert found == _expected(db, [], "-score") != []


def test_a_narrow_filter_is_sorted_and_a_wide_one_is_walked(db, monkeypatch):
    """Each batch alone has fewer than FEW, so it is their sum that decides."""
    monkeypatch.setattr("rimline_store.plans.FEW", 150)
    assert choose_plan(db, ContourFilter(score=(0.7, None)), "error") is Plan.SORT_MATCHES
    assert choose_plan(db, ContourFilter(score=(0.1, None)), "error") is Plan.WALK
    assert choose_plan(db, ContourFilter(score=(0.7, None)), "id") is Plan.WALK
    assert choose_plan(db, ContourFilter(score=(0.7, None), rank=(2, 3)), "id") is Plan.SORT_MATCHES


def test_a_range_that_ends_before_it_starts_holds_nothing(db):
    assert queries.find_contours(db, ContourFilter(score=(0.9, 0.1)), Paging()).rows == []
    assert queries.find_contours(db, ContourFilter(score=(0.5, 0.5)), Paging()).rows != []
