"""The sample that spares a plan its counts, held against those counts."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import func, select, text

from rimline_store import plans
from rimline_store.filters import ContourFilter, conditions
from rimline_store.sampling import clearly_exceeds
from tests.service.helpers import on_one_database, store_triangles


@pytest.fixture
def filled(api_db, monkeypatch):
    """Two batches, with the ids of a deleted one between them."""
    monkeypatch.setattr("rimline_store.sampling.SMALL_STORE", 500)
    random = np.random.default_rng(0)
    for name, size in (("old", 500), ("deleted", 200), ("new", 300)):
        store_triangles(api_db, name, random, size, 4)
    for table in ("contours", "images"):
        api_db.execute(text(f"DELETE FROM {table} WHERE batch_id = 2"))
    return api_db


@on_one_database
@given(batch=st.sampled_from([None, 1, 2, 3]), area=st.integers(0, 3000))
def test_a_sample_agrees_with_the_count(filled, batch, area):
    wanted = ContourFilter(batch, area=(area, None))
    count = filled.scalar(select(func.count()).where(*conditions(wanted)))
    assert not clearly_exceeds(filled, wanted, count)
    assert count < 200 or clearly_exceeds(filled, wanted, count // 4)


def test_an_empty_or_small_store_is_left_to_the_counts(api_db):
    assert not clearly_exceeds(api_db, ContourFilter(), 0)
    store_triangles(api_db, "small", np.random.default_rng(0), 50, 4)
    assert not clearly_exceeds(api_db, ContourFilter(), 0)


def test_one_sampled_image_does_not_speak_for_its_neighbours(filled):
    filled.execute(text("UPDATE contours SET error = 1 WHERE image_id = 1"))
    assert not clearly_exceeds(filled, ContourFilter(error=(0.5, None)), 10)


def test_wide_filters_are_not_counted(filled, monkeypatch):
    for name in ("FEW", "FEW_IN_REGION"):
        monkeypatch.setattr(plans, name, 100)
    wanted = ContourFilter(1, score=(0.3, None), overlaps=(40, 40, 60, 60))
    with mock.patch.object(plans, "_at_most") as count:
        assert plans.choose_plan(filled, wanted, "area") is plans.Plan.WALK
    count.assert_not_called()
