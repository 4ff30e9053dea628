"""Edges, tangents, cues and priors, on pictures small enough to check by eye."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr

from rimline.curves import Curves
from rimline.grouping import _links
from rimline.grouping.appearance import profiles
from rimline.grouping.cues import log_posterior
from rimline.grouping.edges import NOISE, find_edges
from rimline.grouping.prior import REACH, corridor, fourier_outline
from rimline.grouping.pyramid import gaussian_pyramid, scale_shapes
from rimline.grouping.tangents import TOLERANCE, both_ways, fit_tangents, linked
from rimline.polygons import finished


def floats(values):
    return np.array(values, np.float32)


def circle(radius, count=200):
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return floats(40 + radius * np.column_stack([np.cos(angles), np.sin(angles)]))


def test_every_scale_keeps_a_spot_in_the_same_place():
    y, x = np.indices((321, 481)) + 0.5
    image = floats(np.exp(-((x - 300) ** 2 + (y - 100) ** 2) / 800))
    for level in gaussian_pyramid(image, scale_shapes(481, 321, 241, 30)):
        centre = ((np.indices(level.shape) + 0.5) * level).sum(axis=(1, 2)) / level.sum()
        assert centre / level.shape * (321, 481) == pytest.approx((100, 300), abs=0.3)


@pytest.mark.parametrize(("blur", "within"), [(0.6, 0.2), (4, 1.0)])
def test_scale_control_places_sharp_and_blurred_edges(blur, within):
    noise = np.random.default_rng(0).normal(0, NOISE, (40, 80))
    points, normals = find_edges(floats(0.3 + 0.4 * ndtr((np.arange(80) - 39.8) / blur) + noise))
    assert len(points) >= 20
    assert np.median(abs(points[:, 0] - 40.3)) < within
    assert np.median(normals[:, 0]) > 0.95


def test_sensor_noise_alone_has_no_edges():
    assert not len(find_edges(floats(np.random.default_rng(0).normal(0.5, NOISE, (80, 80))))[0])


def test_tangents_cover_a_linked_circle_within_the_tolerance():
    points = circle(20, 120)
    order = np.random.default_rng(0).permutation(len(points))
    chains = linked(points[order], (points[order] - 40) / 20, (80, 80))
    assert len(chains.offsets) == 2
    tangents = fit_tangents([chains], (80, 80))
    assert 10 <= len(tangents) <= 20
    assert abs(np.hypot(*(tangents.reshape(-1, 2) - 40).T) - 20).max() < TOLERANCE


def test_a_later_chain_yields_to_an_earlier_one_and_cuts_it_where_it_branches():
    along = np.column_stack([np.arange(5.0, 19), np.full(14, 10)])
    down = np.column_stack([np.full(10, 11.0), np.arange(10.0, 20)])
    chains = [Curves.of([chain]) for chain in (along, along + 0.3, down)]
    expected = [[5, 10, 10, 10], [11, 10, 18, 10], [11, 12, 11, 19]]
    assert fit_tangents(chains, (30, 30)).tolist() == expected


def test_binary_cues_tell_a_bend_from_a_step():
    ends = floats([[0, 0, 4, 0], [8, 0, 12, 0], [8, 4, 8, 8], [8, 4, 12, 4]])
    tones = floats([[0.5, 0.2], [0.5, 0.2], [0.75, 0.2], [0.5, -0.3]])
    links = np.int32([[1, 2, 3], *[[-1] * 3] * 3])
    gap, parallelism, cocircularity, brightness, contrast = _links.binary_cues(ends, tones, links)[
        :, 0
    ]
    assert gap**2 * _links.LONGEST_GAP == pytest.approx([4, 32**0.5, 32**0.5])
    assert parallelism == pytest.approx([0, 0.5, 0], abs=0.005)
    assert cocircularity == pytest.approx([0, 0, 0.25], abs=0.005)
    assert brightness == pytest.approx([0, 0.5, 0])
    assert contrast == pytest.approx([0, 0, 0.5])


@settings(max_examples=25)
@given(seed=st.integers(0, 999), count=st.integers(1, 150))
def test_neighbours_are_the_nearest(seed, count):
    rng = np.random.default_rng(seed)
    ends = both_ways(floats(rng.uniform(0, 50, (count, 4))))
    tangents = np.arange(len(ends), dtype=np.int32) // 2
    along = ends[:, 2:] - ends[:, :2]
    ahead = ends[:, 2:] + 2 * along / np.linalg.norm(along, axis=1, keepdims=True)
    distances = np.linalg.norm(ahead[:, None] - ends[:, :2], axis=2)
    distances[tangents[:, None] == tangents] = np.inf
    for row, links in zip(distances, _links.nearest(ends, tangents, 50, 50, 5, 12), strict=True):
        assert row[links[links >= 0]] == pytest.approx(np.sort(row[row <= 12])[:5], abs=1e-3)


def test_the_inside_is_on_the_right_and_the_frame_is_an_outline():
    planes = np.zeros((20, 20, 4), np.float32)
    planes[10:, :, 0] = 1
    (on, inside, outside), framed = profiles(planes, floats([[5, 10, 9, 10], [9, 20, 5, 20]]), 2, 3)
    assert (inside[0].tolist(), outside[0].tolist()) == ([1, 1], [0, 0])
    assert (on[1].tolist(), framed.tolist()) == ([0, 1], [False, True])


def test_the_posterior_is_the_papers():
    assert np.exp(log_posterior(np.log(floats([0.25, 3])))) == pytest.approx([0.2, 0.75])


def test_25_coefficients_keep_lobes_and_drop_ripples():
    angles = np.linspace(0, 2 * np.pi, 600, endpoint=False)
    unit = np.column_stack([np.cos(angles), np.sin(angles)])
    lobed = (40 + 6 * np.cos(3 * angles))[:, None] * unit
    outline = fourier_outline(lobed + np.cos(30 * angles)[:, None] * unit, 25)
    assert shapely.distance(shapely.points(outline), shapely.LinearRing(lobed)).max() < 0.4


def test_the_corridor_holds_near_nodes_that_run_the_priors_way():
    far, top, slanted = [38, 40, 42, 40], [38, 17, 42, 17], [59, 39, 61, 41]
    near = corridor(both_ways(floats([far, top, slanted])), circle(20), 5)
    order = np.argsort(near.nodes)
    assert near.nodes[order].tolist() == [2, 4]
    assert near.cues[0, order] * REACH == pytest.approx([3, 0], abs=0.01)
    assert near.cues[1, order] * 90 == pytest.approx([0, 45], abs=1.5)
    assert near.perimeter == pytest.approx(40 * np.pi, rel=1e-3)


def test_chains_are_finished_each_by_itself():
    square, flat = floats([[0, 0], [0, 9], [9, 9], [9, 0]]), floats([[1, 1], [2, 2], [3, 3]])
    first, second, third = finished([flat, square, flat], (1, 1), (20, 20))
    assert (first, third) == (None, None)
    assert shapely.Polygon(second).equals(shapely.box(0, 0, 9, 9))
    assert finished([flat], (1, 1), (20, 20)) == [None]
    assert finished([], (1, 1), (20, 20)) == []


@settings(max_examples=60)
@given(seed=st.integers(0, 9999), count=st.integers(4, 30), zoom=st.sampled_from([1e-3, 0.01, 9]))
def test_a_finished_polygon_is_simple_whatever_the_chain(seed, count, zoom):
    chain = floats(np.random.default_rng(seed).uniform(-5, 45, (count, 2)))
    (points,) = finished([chain], (zoom, zoom), (300, 300))
    if points is None:
        assert zoom < 1
    else:
        assert shapely.Polygon(points).is_valid
        assert shapely.LinearRing(points).is_ccw
        assert (points == points.round(2).clip(0, 300)).all()
