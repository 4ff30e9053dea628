"""Both rival methods, on drawn tangents and on photos."""

from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data

from rimline import Options, extract
from rimline.rivals import estrada_jepson, ratio_contour
from rimline.rivals.fragments import Gaps

both = pytest.mark.parametrize("rival", [ratio_contour, estrada_jepson])
CIRCLE = shapely.Point(80, 60).buffer(35)


def graph_of(tangents, energy=1.0):
    tangents = np.asarray(tangents, np.float32).reshape(-1, 4)
    energies = np.broadcast_to(np.float32(energy), len(tangents))
    return SimpleNamespace(shape=(120, 160), tangents=tangents, energy=energies)


def dashes():
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)[:, None] + (0, 0.2)
    return np.dstack([80 + 35 * np.cos(angles), 60 + 35 * np.sin(angles)]).reshape(-1, 4)


def clutter(count, seed=0):
    rng = np.random.default_rng(seed)
    tails = rng.uniform((8, 8), (152, 112), (count, 2))
    return np.hstack([tails, tails + rng.uniform(-7, 7, (count, 2))])


def overlap(points, shape):
    polygon = shapely.Polygon(points)
    return polygon.intersection(shape).area / polygon.union(shape).area


@both
def test_a_dashed_circle_in_clutter_comes_first(rival):
    (points, _), *_ = rival.find(graph_of([*clutter(60), *dashes()]), Options())
    assert overlap(points, CIRCLE) > 0.85


@both
def test_tangents_without_boundary_energy_are_left_out(rival):
    assert rival.find(graph_of(dashes(), energy=0.05), Options()) == []


@both
@settings(max_examples=25)
@given(count=st.sampled_from([0, 1, 2, 3, 10, 40, 90]), seed=st.integers(0, 99))
def test_contours_are_simple_and_in_order(rival, count, seed):
    found = rival.find(graph_of(clutter(count, seed)), Options(contours=5))
    assert all(shapely.Polygon(points).is_valid for points, _ in found)
    qualities = [1, *(quality for _, quality in found), 0]
    assert qualities == sorted(qualities, reverse=True)


def test_a_poor_link_survives_only_where_there_is_no_better_one():
    widths = np.array([[20.0] + [1] * 19, [20.0] + [60] * 19])
    links = np.tile(np.arange(20, dtype=np.int32), (2, 1))
    crowded, lonely = estrada_jepson.likely_links(Gaps(links, widths, widths, 0 * widths))
    assert 0 not in crowded
    assert lonely[0] == 0


@pytest.mark.parametrize("method", ["rc", "ej"])
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_photo_gives_the_same_contours_every_time(method, preset):
    first, second = (extract(data.coffee(), preset=preset, method=method) for _ in range(2))
    assert len(first.contours) >= 5
    for one, other in zip(first.contours, second.contours, strict=True):
        assert np.array_equal(one.points, other.points)
