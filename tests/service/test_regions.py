"""Queries by region among enough contours that both ways of answering them are taken."""

import time

import numpy as np
import pytest
import shapely
from sqlalchemy import text

from rimline.contour import Contour
from rimline_store.filters import ContourFilter
from rimline_store.plans import PLAN_SECONDS, Plan, choose_plan
from rimline_store.tables import contours
from tests.service.helpers import paged_contours, store_contours, store_triangles

REGIONS = [
    ({"within": (0, 0, 90, 100)}, False),
    ({"overlaps": (30, 30, 70, 70)}, False),
    ({"within": (20, 20, 50, 50)}, True),
    ({"within": (20.0000001, 20, 49.9999999, 50)}, True),
    ({"overlaps": (0, 0, 2, 2)}, True),
    ({"overlaps": (0, 0, 1.9999999, 2)}, True),
    ({"overlaps": (30, 30, 70, 70), "within": (0, 0, 40, 100)}, True),
    ({"overlaps": (200, 200, 300, 300)}, True),
]


@pytest.fixture
def filled(api_db):
    """A connection to three batches of triangles on whole pixels, the last being deleted."""
    random = np.random.default_rng(0)
    for name in ("first", "second", "deleted"):
        store_triangles(api_db, name, random, 100, 20)
    api_db.execute(text("UPDATE batches SET deleting = true WHERE name = 'deleted'"))
    return api_db


def _passes(row, within=(0, 0, 100, 100), overlaps=(0, 0, 100, 100)):
    bounds = shapely.box(row.x0, row.y0, row.x1, row.y1).envelope
    return shapely.box(*within).covers(bounds) and shapely.box(*overlaps).intersects(bounds)


def test_a_region_gives_the_same_pages_whether_few_or_many_lie_in_it(filled):
    everything = filled.execute(contours.select().where(contours.c.batch_id < 3)).all()
    for regions, few in REGIONS:
        plan = choose_plan(filled, ContourFilter(**regions), "id")
        assert (plan is Plan.SORT_REGION) == few, regions
        passing = [row for row in everything if _passes(row, **regions)]
        by_id = sorted((row.image_id, row.rank) for row in passing)
        assert list(paged_contours(filled, ContourFilter(**regions), "id")) == by_id
        assert list(paged_contours(filled, ContourFilter(**regions), "-id")) == by_id[::-1]
        by_score = sorted((r.score, r.image_id, r.rank) for r in passing if r.batch_id == 2)
        found = list(paged_contours(filled, ContourFilter(batch=2, **regions), "score"))
        assert found == [key[1:] for key in by_score]


def test_a_kept_plan_finds_what_is_stored_later_and_expires(filled):
    wanted = ContourFilter(within=(200, 200, 300, 300))
    assert list(paged_contours(filled, wanted, "id")) == []
    triangle = Contour(np.array([[210.0, 210], [290, 210], [250, 290]]), 0.5)
    store_contours(filled, "later", [[triangle] * 20] * 151)
    assert choose_plan(filled, wanted, "id") is Plan.SORT_REGION
    assert len(set(paged_contours(filled, wanted, "id"))) == 20 * 151
    choose_plan.cache.expire(time.monotonic() + PLAN_SECONDS)
    assert choose_plan(filled, wanted, "id") is Plan.WALK
