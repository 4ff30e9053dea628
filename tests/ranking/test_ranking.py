import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from rimline._curves import GRID, intersections, resample, scan
from rimline.curves import Curves
from rimline.detectors.barrier import enclosure
from rimline.fitting.perceptron import Lesson, train
from rimline.grouping.graph import Graph
from rimline.grouping.search import Candidates
from rimline.model import load_model
from rimline.planes import sigmoid
from rimline.ranking.features import Pool
from rimline.ranking.objects import separate_objects
from rimline.ranking.ranker import predict, rank
from rimline.ranking.refinement import refined
from rimline.ranking.scene import Scene
from rimline.ranking.selection import best_cover, best_list, best_unlike


def box(left, top, right, bottom):
    return np.float32([[left, top], [right, top], [right, bottom], [left, bottom]])


def pool_of(polygons, maps=None):
    maps = np.zeros((GRID, GRID, 4), np.float32) if maps is None else maps
    scene, nothing = Scene.of(maps, np.zeros((GRID, GRID, 3), np.uint8)), np.empty(0)
    graph = Graph((GRID, GRID), (GRID, GRID), True, True, *[nothing] * 5, scene)
    return Pool(graph, Candidates(Curves.of(polygons), np.zeros((len(polygons), 2), np.float32)))


@settings(max_examples=30)
@given(seed=st.integers(0, 999))
def test_rasters_and_sums_agree_with_shapely(seed):
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    unit = np.column_stack([np.cos(angles), np.sin(angles)])
    curves = Curves.of([rng.uniform(15, 50, 2) + rng.uniform(3, 30, (12, 1)) * unit for _ in "abc"])
    running = np.tile(np.arange(GRID + 1, dtype=np.float32)[:, None], (GRID, 1, 1))
    rasters, sums = scan(*curves, running)
    y, x = np.indices((GRID, GRID)).reshape(2, -1) + 0.5
    polygons = [shapely.Polygon(points) for points in curves.each()]
    masks = np.array([shapely.contains_xy(polygon, x, y) for polygon in polygons], int)
    assert intersections(rasters) == pytest.approx(masks @ masks.T, abs=1)
    areas = [(polygon & shapely.box(0, 0, GRID, GRID)).area for polygon in polygons]
    assert sums[:, 0] == pytest.approx(areas, rel=0.03)


def test_a_prior_is_refined_by_its_closest_candidate_or_else_stays():
    whole, variant, apart = box(4, 4, 34, 34), box(4, 4, 34, 37), box(40, 40, 60, 60)
    close, loose, half = box(4, 4, 34, 33), box(4, 4, 34, 31), box(40, 40, 60, 50)
    pool = pool_of([loose, half, close])
    chains = refined(pool.graph, pool.candidates, [whole, variant, apart])
    assert np.array_equal(chains, [close, variant, apart])
    assert np.array_equal(refined(pool.graph, Candidates.pooled([]), [whole]), [whole])


def test_resampling_walks_a_closed_curve_evenly():
    samples, lengths = resample(*Curves.of([box(0, 0, 3, 1)]), 4)
    assert (samples[0].tolist(), lengths[0]) == ([[0, 0], [2, 0], [3, 1], [1, 1]], 8)


def test_copies_give_way_to_parts_and_neighbours():
    pool = pool_of([box(0, 0, 40, 60), box(0, 0, 40, 58), box(0, 0, 40, 30), box(45, 0, 60, 20)])
    scores = np.float32([0.9, 0.89, 0.5, 0.2])
    assert best_unlike(pool, scores, 3) == [0, 2, 3]
    assert sorted(best_cover(pool, np.float32([0.45, 0.45, 0.07, 0.03]), [0], 3)) == [0, 2, 3]


@pytest.mark.parametrize(("doubt", "shown"), [(0.0001, False), (0.3, True)])
def test_variants_are_thinned_only_where_they_bury_a_likely_neighbour(doubt, shown):
    variants = [box(0, 0, 30, 60 - 2 * step) for step in range(7)]
    pool = pool_of([*variants, box(40, 0, 60, 30)])
    scores = np.float32([*np.linspace(0.9, 0.8, 7), 0.5])
    chosen = best_list(pool, scores, np.float32([*[(1 - doubt) / 7] * 7, doubt]), [0], 20)
    assert (7 in sorted(chosen)[:5]) == shown
    assert (len(chosen) < 8) == shown


@pytest.mark.parametrize(
    ("outline", "score", "expected"),
    [(0, 0.5, [0]), (200, 0.1, [1, 2]), (110, 0.1, [0]), (110, 0.5, [1, 2])],
)
def test_a_whole_is_split_along_a_clear_outline_or_into_good_objects(outline, score, expected):
    maps = np.zeros((GRID, GRID, 4), np.float32)
    maps[10:50, 10:50, 0] = 1
    maps[10:50, 28:32, 1] = outline / 255
    pool = pool_of([box(10, 10, 50, 50), box(10, 10, 30, 50), box(30, 10, 50, 50)], maps)
    scores = np.float32([0.9, 0.5, score])
    assert sorted(separate_objects(pool, scores, learned_cues=True)) == expected
    assert np.isfinite(pool.features()).all()


@pytest.mark.parametrize("logits", [(8, 12), (12, 8), (11, 40)])
def test_of_two_like_objects_the_more_salient_comes_first(logits):
    maps = np.zeros((GRID, GRID, 4), np.float32)
    maps[20:44, 6:26, 0], maps[20:44, 38:58, 0] = sigmoid(np.float32(logits))
    pool = pool_of([box(6, 20, 26, 44), box(38, 20, 58, 44)], maps)
    stored = Pool(Graph.from_bytes(pool.graph.to_bytes()), pool.candidates)
    assert np.array_equal(stored.graph.scene.maps, np.fliplr(stored.graph.scene.maps))
    scores, _ = rank(stored, load_model(), "learned")
    assert 1.05 < scores[np.argmax(logits)] / scores[np.argmin(logits)] < 1.15


@settings(max_examples=30)
@given(seed=st.integers(0, 999), mean=st.sampled_from([-80, -8, 0, 8, 80]), cut=st.integers(1, 63))
def test_contours_that_divide_a_photo_divide_its_prominence(seed, mean, cut):
    logits = np.random.default_rng(seed).normal(mean, 3, (48, 80, 4)).astype(np.float32)
    pool = pool_of([box(0, 0, cut, GRID), box(cut, 0, GRID, GRID)], sigmoid(logits))
    assert pool.prominence.sum() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("noise", [0.2, 1.0])
def test_the_perceptron_predicts_a_calibrated_score(noise):
    rng = np.random.default_rng(0)
    features = rng.uniform(0, 100, (200, 20, 3)).astype(np.float32)
    lessons = [Lesson(rows, rows[:, 1] / 100) for rows in features]
    model = {f"ranking/pb/{index}": layer for index, layer in enumerate(train(lessons[1:], noise))}
    scores, chances = predict(features[0], model, "pb")
    assert abs(scores - (1 - lessons[0].errors)).mean() < 0.07
    assert lessons[0].errors[chances.argmax()] < lessons[0].errors.min() + 0.03


def test_enclosure_is_high_only_where_colour_walls_a_region_off():
    pixels = np.full((96, 96, 3), 200, np.uint8)
    pixels[30:60, 20:40] = pixels[30:60, 70:] = (200, 0, 0)
    figure = enclosure(pixels)
    assert (figure[45, 30], figure[45, 80], figure[10, 50]) == (1, 0, 0)
