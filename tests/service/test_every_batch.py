"""Queries on many batches at once, under every plan, held against plain Python."""

import itertools
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select, text

from rimline.errors import OptionError
from rimline_store import queries
from rimline_store.filters import ContourFilter
from rimline_store.merging import in_every_batch
from rimline_store.narrowing import narrowed
from rimline_store.page_keys import page_keys
from rimline_store.paging import Paging
from rimline_store.plans import Plan, choose_plan
from rimline_store.tables import contours, images
from tests.service.helpers import on_one_database, paged_contours, store_triangles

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
def filled(api_db):
    """Batches of unlike sizes with many ties. The oldest has the newest images, two have no
    errors, and the last is being deleted."""
    random, late = np.random.default_rng(0), len(SIZES) + 1
    for number, size in enumerate((*SIZES, 4)):
        store_triangles(api_db, f"batch {number}", random, size, 4)
    api_db.execute(text(f"UPDATE images SET name = 'late ' || name WHERE batch_id = {late}"))
    for table in ("images", "contours"):
        api_db.execute(text(f"UPDATE {table} SET batch_id = 1 WHERE batch_id = {late}"))
    api_db.execute(text("UPDATE contours SET error = 1 - score WHERE batch_id NOT IN (4, 5)"))
    api_db.execute(text(f"UPDATE batches SET deleting = true WHERE id = {len(SIZES)}"))
    return api_db


def _expected(db, names, sort, batch=None):
    every = select(contours, images.c.name).join(images, images.c.id == contours.c.image_id)
    figure = sort.removeprefix("-").replace("id", "image_id")
    keys = sorted(
        (getattr(c, figure), c.image_id, c.rank)
        for c in db.execute(every.where(contours.c.batch_id != len(SIZES)))
        if batch in (None, c.batch_id)
        if getattr(c, figure) is not None and all(FILTERS[name][1](c) for name in names)
    )
    return [key[1:] for key in (keys[::-1] if sort.startswith("-") else keys)]


def _found(db, wanted, sort, limit, plan):
    with mock.patch.object(queries, "choose_plan", return_value=plan):
        return list(paged_contours(db, wanted, sort, limit))


@on_one_database
@given(
    names=st.lists(st.sampled_from(sorted(FILTERS)), max_size=2, unique=True),
    sort=st.sampled_from(SORTS),
    limit=st.integers(8, 60),
)
@pytest.mark.parametrize("batch", [None, 3])
def test_every_plan_gives_the_same_pages(filled, batch, names, sort, limit):
    wanted = ContourFilter(batch, **{name: FILTERS[name][0] for name in names})
    expected = _expected(filled, names, sort, batch)
    for plan in Plan:
        assert _found(filled, wanted, sort, limit, plan) == expected, plan


@pytest.mark.parametrize("common", [1, 3, 5, 50])
def test_a_name_is_found_in_the_batches_where_it_is_rare_too(filled, monkeypatch, common):
    """The name counts as common in no batch, in some, and in all that have it."""
    monkeypatch.setattr("rimline_store.narrowing.COMMON", common)
    wanted = ContourFilter(name=FILTERS["name"][0])
    for sort, limit in itertools.product(SORTS, (7, 40)):
        assert _found(filled, wanted, sort, limit, Plan.WALK) == _expected(filled, ["name"], sort)


@pytest.mark.parametrize("name", [None, "*"])
@pytest.mark.parametrize("sort", ["id", "-id", "area", "-area"])
def test_the_batches_give_far_less_than_a_page_each(filled, sort, name):
    wanted, paging = ContourFilter(name=name), Paging(sort, limit=10)
    keys = page_keys(wanted, paging, Plan.WALK)
    narrowest = queries._attempts(filled, keys, wanted, paging)[0]
    whole, cut = (filled.execute(in_every_batch(query)).all() for query in (keys, narrowest))
    assert paging.limit < len(cut) < len(whole) / 2


def test_a_page_is_whole_though_contours_go_once_its_end_is_found(filled):
    def find_end_then_delete(*arguments):
        attempts = narrowed(*arguments)
        filled.execute(text("DELETE FROM contours WHERE score > 0.5"))
        return attempts

    with mock.patch.object(queries, "narrowed", find_end_then_delete):
        found = _found(filled, ContourFilter(), "-score", 10, Plan.WALK)
    assert found == _expected(filled, [], "-score") != []


def test_a_narrow_filter_is_sorted_and_a_wide_one_is_walked(filled, monkeypatch):
    """Each batch alone has fewer than FEW, so it is their sum that decides."""
    monkeypatch.setattr("rimline_store.plans.FEW", 150)
    assert choose_plan(filled, ContourFilter(score=(0.7, None)), "error") is Plan.SORT_MATCHES
    assert choose_plan(filled, ContourFilter(score=(0.1, None)), "error") is Plan.WALK
    assert choose_plan(filled, ContourFilter(score=(0.7, None)), "id") is Plan.WALK
    assert (
        choose_plan(filled, ContourFilter(score=(0.7, None), rank=(2, 3)), "id")
        is Plan.SORT_MATCHES
    )


def test_a_range_that_ends_before_it_starts_holds_nothing(filled):
    assert queries.find_contours(filled, ContourFilter(score=(0.9, 0.1)), Paging()).rows == []
    assert queries.find_contours(filled, ContourFilter(score=(0.5, 0.5)), Paging()).rows != []
    with pytest.raises(OptionError, match="after"):
        queries.find_contours(filled, ContourFilter(score=(0.9, 0.1)), Paging(after="nonsense"))
