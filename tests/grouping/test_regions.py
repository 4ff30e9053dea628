"""The tree of regions that adds to the first spatial priors."""

import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from rimline.grouping import _regions
from rimline.grouping.graph import Graph
from rimline.grouping.regions import region_candidates
from rimline.ranking.scene import Scene

energies = st.builds(
    lambda height, width, seed: np.random.default_rng(seed).random((height, width), np.float32),
    st.integers(1, 12),
    st.integers(1, 12),
    st.integers(0, 999),
)


def tree(energy, floor):
    labels, leaves = _regions.basins(energy, floor)
    parents, strengths = _regions.merge(labels, energy, leaves)
    masks = [labels == region for region in range(len(parents))]
    for region, parent in enumerate(parents[:-1]):
        masks[parent] |= masks[region]
    return labels, leaves, parents, strengths, masks


def border_mean(energy, one, other):
    values = []
    for level, a, b in ((energy, one, other), (energy.T, one.T, other.T)):
        values += list(np.maximum(level[1:], level[:-1])[a[1:] & b[:-1] | b[1:] & a[:-1]])
    return np.mean(values) if values else np.inf


@settings(max_examples=40)
@given(energies, st.sampled_from([0, 0.3]))
def test_each_join_is_across_the_weakest_border_that_is_left(energy, floor):
    _, leaves, parents, strengths, masks = tree(energy, floor)
    assert masks[-1].all()
    for joined in range(leaves, len(parents)):
        left = [masks[region] for region in range(joined) if parents[region] >= joined]
        weakest = min(border_mean(energy, a, b) for i, a in enumerate(left) for b in left[:i])
        a, b = np.flatnonzero(parents[:joined] == joined)
        assert strengths[a] == pytest.approx(weakest, abs=1e-5)
        assert border_mean(energy, masks[a], masks[b]) == pytest.approx(weakest, abs=1e-5)


@settings(max_examples=40)
@given(energies, st.sampled_from([0, 0.3]))
def test_a_regions_totals_and_outline_are_those_of_its_pixels(energy, floor):
    labels, _, parents, _, masks = tree(energy, floor)
    totals = _regions.totals(labels, energy, parents)
    for region, mask in enumerate(masks):
        assert totals[:, region] == pytest.approx((mask.sum(), energy[mask].sum()), rel=1e-4)
        rows, columns = np.nonzero(mask)
        pixels = shapely.union_all(shapely.box(columns, rows, columns + 1, rows + 1))
        points = _regions.outline(labels, parents, region)
        # It goes into a hole that opens outwards at a corner.
        assert shapely.intersects_xy(pixels.boundary, *points.T).all()
        assert pixels.exterior.length <= 2 * len(points) <= pixels.length


def test_a_ball_on_a_racket_is_offered_in_the_graphs_pixels():
    maps = np.zeros((96, 128, 4), np.uint8)
    cv2.ellipse(maps, (60, 48), (50, 35), 0, 0, 360, (255, 0, 0, 0), -1)
    cv2.ellipse(maps, (60, 48), (50, 35), 0, 0, 360, (255, 255, 255, 0), 2)
    cv2.circle(maps, (80, 50), 12, (255, 0, 90, 0), 2)
    scene = Scene.of(cv2.GaussianBlur(maps, (0, 0), 1) / np.float32(255), maps[..., :3].copy())
    graph = Graph((192, 256), (256, 192), True, False, *[np.empty(0)] * 5, scene)
    ball = shapely.Point(161, 101).buffer(24)
    found = [shapely.Polygon(points) for points in region_candidates(graph, 5).curves.each()]
    assert all(polygon.exterior.is_ccw for polygon in found)
    assert min((polygon ^ ball).area for polygon in found) < 0.12 * ball.area
