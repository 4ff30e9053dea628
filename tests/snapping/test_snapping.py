"""Moving contours onto the photo's edges."""

import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from rimline.curves import Curves
from rimline.snapping._rings import subdivide, tour, untangle
from rimline.snapping.snap import REACH, snapped

SIDE = 120


def star(seed, corners, radii=(5, 50)):
    """A simple, clockwise polygon round the middle of the picture."""
    rng = np.random.default_rng(seed)
    turns = (np.arange(corners) + rng.uniform(0, 0.4, corners)) * 2 * np.pi / corners
    points = SIDE / 2 * (1 + 1j) + rng.uniform(*radii, corners) * np.exp(1j * turns)
    return np.column_stack([points.real, points.imag]).astype(np.float32)


stars = st.builds(star, st.integers(0, 999), st.integers(4, 30))


@given(stars)
def test_subdivided_points_lie_close_together_on_the_curve(polygon):
    points, offsets, _ = subdivide(*Curves.of([polygon.repeat(2, axis=0)]), 2)
    steps = np.hypot(*(points - np.roll(points, 1, axis=0)).T)
    assert list(offsets) == [0, len(points)]
    assert steps.min() > 0.6
    assert steps.max() < 3.7
    assert shapely.distance(shapely.LinearRing(polygon), shapely.points(points)).max() < 1e-3


def test_normals_point_outward():
    points, _, normals = subdivide(*Curves.of([star(0, 90, (40, 40))]), 2)
    assert normals == pytest.approx((points - SIDE / 2) / 40, abs=0.06)


@settings(max_examples=40)
@given(stars, stars, st.integers(0, 3))
def test_a_tour_visits_each_point_among_its_neighbours_and_shared_sides_once(one, other, corner):
    variant = np.delete(one, corner, axis=0)
    points, offsets, normals = subdivide(*Curves.of([one, other, variant]), 2)
    walk, places = tour(points, offsets, normals, SIDE, SIDE, REACH)
    assert np.array_equal(points[walk[places]], points)
    for place in places:
        curve = np.searchsorted(offsets, walk[place], "right") - 1
        steps = np.diff(walk[place - REACH : place + REACH + 1])
        assert list(steps % np.diff(offsets)[curve]) == [1] * 2 * REACH

    points, offsets, normals = subdivide(*Curves.of([star(corner, 90, (40, 40))] * 20), 2)
    assert len(tour(points, offsets, normals, SIDE, SIDE, REACH)[0]) == offsets[1] + 2 * REACH


@given(stars, st.floats(0, 4), st.integers(0, 99))
def test_untangling_knows_which_curves_are_simple_and_leaves_those_alone(polygon, shake, seed):
    before, offsets, _ = subdivide(*Curves.of([polygon]), 2)
    moved = before + np.random.default_rng(seed).normal(0, shake, before.shape).astype(np.float32)
    after = moved.copy()
    (simple,) = untangle(before, after, offsets)
    assert shapely.LinearRing(after).is_simple or not simple
    if shapely.LinearRing(moved).is_simple:
        assert simple
        assert np.array_equal(after, moved)


def test_sides_that_are_moved_across_a_neck_draw_back_and_the_rest_stay_moved():
    xs, heights = (0, 20, 30, 40, 60), (10, 10, 0.5, 10, 10)
    upper = np.column_stack([xs, np.negative(heights)])
    before, offsets, normals = subdivide(*Curves.of([np.vstack([upper, upper[::-1] * (1, -1)])]), 2)
    moved = before - 1.5 * normals
    after = moved.copy()
    assert not shapely.LinearRing(moved).is_simple
    assert untangle(before, after, offsets).all()
    assert shapely.LinearRing(after).is_simple
    assert (after == moved).all(axis=1).mean() > 0.7


def disc(centre, radius, side=SIDE):
    """A photo of a disc, and maps as blurred as the network's."""
    y, x = np.indices((side, side)) + 0.5
    cover = (radius + 0.5 - np.hypot(x - centre[0], y - centre[1])).clip(0, 1)
    pixels = (170, 185, 200) + cover[..., None] * (10, -140, -160)
    figure = cv2.GaussianBlur(cover, (0, 0), 2)
    line = 4 * figure * (1 - figure)
    return pixels.astype(np.uint8), (255 * np.dstack([figure, line, line, figure])).astype(np.uint8)


@pytest.mark.parametrize("radius", [38, 42])
@pytest.mark.parametrize("zoom", [1, 0.8])
def test_a_contour_beside_an_edge_moves_onto_it(radius, zoom):
    circle, shape = star(0, 60, (radius, radius)) * zoom, (round(SIDE * zoom),) * 2
    (moved,) = snapped([circle], shape, *disc((SIDE / 2, SIDE / 2), 40))
    assert abs(np.hypot(*(moved / zoom - SIDE / 2).T) - 40).mean() < 0.8


@pytest.mark.parametrize("beside", [-7, 7])
def test_in_a_large_photo_an_edge_beyond_the_strip_is_reached(beside):
    side, radius = 1280, 400
    pixels, _ = disc((side / 2, side / 2), radius, side)
    _, maps = disc((SIDE / 2, SIDE / 2), radius * SIDE / side)
    circle = star(0, 200, (radius + beside,) * 2) + (side - SIDE) / 2
    (moved,) = snapped([circle], (side, side), pixels, maps)
    assert abs(np.hypot(*(moved - side / 2).T) - radius).mean() < 1


def test_a_side_along_the_frame_stays_on_it():
    half = shapely.Point(0, 60).buffer(41) & shapely.box(0, 0, SIDE, SIDE)
    chain = shapely.get_coordinates(shapely.orient_polygons(half))[:-1].astype(np.float32)
    (moved,) = snapped([chain], (SIDE, SIDE), *disc((0, 60), 40))
    assert moved[:, 0].min() == 0
    assert np.ptp(moved[moved[:, 0] == 0, 1]) > 78


def test_contours_too_long_for_one_remap_and_too_small_to_move_come_back_simple():
    speck = np.array([[5, 5], [5.4, 5], [5, 5.4]], np.float32)
    chains = [speck, *(star(seed, 40) for seed in range(120))]
    assert sum(shapely.LinearRing(chain).length for chain in chains) > 2 * 2**15
    moved = snapped(chains, (SIDE, SIDE), *disc((60, 60), 40))
    assert moved[0] is speck
    assert all(shapely.LinearRing(chain).is_simple for chain in moved)
