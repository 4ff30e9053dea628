import runpy

import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from skimage import morphology

from rimline.contour import Contour, Result
from rimline.evaluation.boundary_scores import boundary_counts, summarize_boundaries, thin
from rimline.evaluation.comparison import Comparison, ImageScore, score_image
from rimline.evaluation.regions import Region
from rimline.evaluation.scores import outline_f, score_contour
from rimline.evaluation.statistics import Estimate
from rimline.evaluation.truth import Truth
from rimline.evaluation.truth_files import read_truth


def box(left, top, right, bottom):
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)


def star(rng, width, height):
    angles = np.sort(rng.uniform(0, 2 * np.pi, 40))
    rays = np.c_[np.cos(angles), np.sin(angles)] * rng.uniform(0.2, 0.7, (40, 1))
    return (rays + 0.5) * (width, height)


TRUTH = Truth("t", 300, 400, [Region.inside(box(x, 10, x + 100, 110), 300, 400) for x in (0, 150)])


def test_eq_3_holds_a_contour_against_the_object_that_it_fits_best():
    score = score_contour(box(175, 10, 275, 60), TRUTH)
    assert (score.target, score.missed, score.excess) == (1, 0.625, 0.25)
    assert (score.error, score.iou) == (0.875, pytest.approx(1 / 3))
    assert score_contour(box(0, 200, 50, 250), TRUTH).error == 2
    assert score_contour(box(-50, -50, -9, -9), TRUTH).error == 2


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(1, 40))
def test_regions_equal_pixel_by_pixel_counts(seed, width, height):
    rng = np.random.default_rng(seed)
    points, other = star(rng, width, height), rng.random((height, width)) < 0.6
    y, x = np.indices((height, width)) + 0.5
    expected = shapely.contains_xy(shapely.Polygon(points), x, y)
    region = Region.inside(points, width, height)
    assert np.array_equal(region.mask(), expected)
    both = (expected & other).sum()
    assert region.overlap(Region.of(other)) == Region.of(other).overlap(region) == both


def test_outline_f_counts_the_stretches_within_tolerance():
    assert outline_f(box(2, 12, 98, 108), TRUTH.objects[0]) == 1
    assert outline_f(box(10, 20, 90, 100), TRUTH.objects[0]) == 0
    assert outline_f(box(0, 10, 100, 60), TRUTH.objects[0]) == pytest.approx(0.59, abs=0.02)


def test_nothing_and_a_crossed_polygon_score_the_worst():
    crossed = Contour(box(0, 10, 100, 110)[[0, 1, 3, 2]], 1)
    score = score_image(Result("a", contours=[crossed, Contour(box(0, 10, 100, 110), 1)]), TRUTH)
    assert (score.best(1), score.best(5), score.invalid) == (2, 0, 1)
    assert score_image(Result("a", failure="unreadable"), TRUTH).best(20) == 2


def test_comparisons_pair_images_by_name():
    one, two = np.random.default_rng(0).random((2, 12))
    runs = {
        "one": {f"{index}": ImageScore([error]) for index, error in enumerate([*one, 2])},
        "two": {f"{index}": ImageScore([two[index]]) for index in reversed(range(12))},
    }
    comparison, expected = Comparison(runs), stats.ttest_rel(one, two)
    estimate = comparison.differences()[0].estimate
    assert estimate.p_value == pytest.approx(expected.pvalue)
    assert estimate.mean + estimate.margin == pytest.approx(expected.confidence_interval().high)
    assert comparison.left_out[0].startswith("12: ")
    assert (Estimate.of([1]).margin, Estimate.of([0, 0]).p_value) == (None, 1)


def test_thinning_equals_scikit_image():
    blobs = cv2.blur(np.random.default_rng(0).random((60, 80)), (5, 5)) > 0.5
    assert np.array_equal(thin(blobs), morphology.thin(blobs))


@pytest.mark.parametrize("zoom", [1, 6])
def test_a_true_pixel_is_matched_once(zoom):
    marked, found = np.zeros((2, 200 * zoom, 300 * zoom), np.uint8)
    marked[60 * zoom] = 1
    found[59 * zoom], found[61 * zoom] = 200, 100
    truth = Truth("t", 300 * zoom, 200 * zoom, boundaries=[Region.of(marked)])
    counts = boundary_counts(found, truth)
    length = counts[0, 1]
    assert list(counts[0]) == [length, length, length, 2 * length]
    summary = summarize_boundaries([counts])
    assert (summary.ods, summary.ois, summary.threshold) == (1, 1, 0.4)


def test_errors_agree_with_the_independent_scorer(shared):
    scorer, rng = runpy.run_path(shared / "bench/score.py"), np.random.default_rng(0)
    for path in sorted((shared / "data/objects/berkeley-train/masks").iterdir())[::3]:
        truth = read_truth(path)
        points = star(rng, truth.width, truth.height).round(2)
        expected = scorer["error"](shapely.Polygon(points), scorer["objects"](path))
        assert score_contour(points, truth).error == pytest.approx(expected, abs=0.001)


def test_boundary_counts_agree_with_the_independent_scorer(shared, tmp_path):
    scorer = runpy.run_path(shared / "bench/score_boundaries.py")
    path = min((shared / "data/bsds/train/groundTruth").iterdir())
    truth = read_truth(path)
    found = np.roll(truth.boundary_masks()[0], 3, axis=1) * np.uint8(30)
    cv2.imwrite(tmp_path / "map.png", found)
    assert np.array_equal(
        boundary_counts(found, truth), scorer["counts"](tmp_path / "map.png", path)
    )
