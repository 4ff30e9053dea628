import gc
import random
import subprocess
import sys

import cv2
import numpy as np
import pytest
import shapely
import skimage.data
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import rimline
from rimline import pipeline
from rimline.contour import contours_from_bytes, contours_to_bytes
from rimline.errors import OptionError
from rimline.evaluation.regions import Region
from rimline.evaluation.scores import outline_f, score_contour
from rimline.evaluation.truth import Truth
from rimline.evaluation.truth_files import read_truth
from rimline.model import load_model
from rimline.options import Options

RED, GREEN = (200, 40, 30), (20, 110, 40)
SETUPS = [
    {},
    {"method": "ss"},
    {"ranking": "geometric-mean"},
    {"cues": "pb"},
    {"cues": "completion"},
    {"preset": "paper"},
    {"preset": "paper", "method": "ss"},
    {"preset": "paper", "cues": "completion"},
    {"method": "rc"},
    {"method": "ej"},
]


def error(contour, mask):
    return score_contour(contour.points, Truth("", *mask.shape[::-1], [Region.of(mask)])).error


def assert_sound(result):
    scores = [contour.score for contour in result.contours]
    assert scores == sorted(scores, reverse=True)
    assert bool(result.objects) == bool(result.contours)
    for contour in result.contours:
        polygon = shapely.Polygon(contour.points)
        assert polygon.is_valid
        assert polygon.exterior.is_ccw
        assert shapely.box(0, 0, result.width, result.height).covers(polygon)
        assert (contour.points == contour.points.round(2)).all()
        assert 0 <= contour.score <= 1


def same(first, second):
    return contours_to_bytes(first) == contours_to_bytes(second)


@pytest.mark.parametrize("choices", SETUPS, ids=str)
def test_every_setup_outlines_a_plain_object(drawn, choices):
    pixels, (mask,) = drawn((150, 120, 80, 50, RED))
    result = rimline.extract(pixels, **choices)
    assert_sound(result)
    assert min(error(contour, mask) for contour in result.contours[:3]) < 0.08


def test_an_object_cut_by_the_frame_closes_along_it(drawn):
    pixels, (mask,) = drawn((160, 220, 80, 130, RED))
    first = rimline.extract(pixels).contours[0]
    assert error(first, mask) < 0.05
    assert first.points[:, 1].max() == 240


@pytest.mark.parametrize(
    ("x", "colour"),
    [(235, GREEN), (195, GREEN), (195, (160, 30, 30))],
    ids=["apart", "touching", "touching and alike"],
)
def test_two_objects_come_out_separately(drawn, x, colour):
    pixels, masks = drawn((100, 120, 55, 70, RED), (x, 125, 50, 60, colour))
    objects = rimline.extract(pixels).objects
    assert len(objects) == 2
    assert all(min(error(contour, mask) for contour in objects) < 0.1 for mask in masks)


def test_most_of_two_dozen_coins_come_out_as_objects():
    coins = [shapely.Polygon(c.points) for c in rimline.extract(skimage.data.coins()).objects]
    assert sum(900 < coin.area < 3500 and coin.length**2 < 16 * coin.area for coin in coins) >= 15


def test_further_ranks_are_not_copies():
    contours = rimline.extract(skimage.data.astronaut()).contours
    first, *others = (shapely.Polygon(contour.points) for contour in contours)
    overlaps = [(first & other).area / (first | other).area for other in others]
    assert len(others) >= 12
    assert max(overlaps) < 0.995
    assert sum(overlap < 0.7 for overlap in overlaps) >= 3


@pytest.mark.parametrize("method", ["rc", "ej"])
def test_the_rivals_contours_get_sane_learned_scores(method):
    contours = rimline.extract(skimage.data.coffee(), method=method, cues="pb").contours
    assert 0.2 < contours[0].score < 0.97


def test_asking_for_more_contours_gives_more():
    assert 40 < len(rimline.extract(skimage.data.astronaut(), contours=50).contours) <= 50


def test_a_large_photo_is_answered_in_its_own_pixels_and_finer_scales_follow_it(drawn):
    pixels, (mask,) = drawn((1100, 700, 520, 380, RED), size=(2000, 1500))
    coarse, fine = (rimline.extract(pixels, size=size, contours=1) for size in (128, 1024))
    assert (fine.width, fine.height) == (2000, 1500)
    assert error(fine.contours[0], mask) < min(error(coarse.contours[0], mask), 0.01)
    assert outline_f(fine.contours[0].points, Region.of(mask)) > 0.99


@pytest.mark.parametrize(("zoom", "size"), [(1, 300), (1, 1024), (1.6, 2048), (5, 700)])
def test_a_larger_size_refines_the_defaults_contours(zoom, size):
    pixels = cv2.resize(skimage.data.astronaut(), None, fx=zoom, fy=zoom * 0.8)
    content = cv2.imencode(".jpg", pixels[..., ::-1])[1].tobytes()
    default, finer = rimline.extract(content), rimline.extract(content, size=size)
    assert_sound(finer)
    assert not same(default.contours, finer.contours)
    for before, after in zip(default.contours, finer.contours, strict=True):
        assert (after.score, after.distinct) == (before.score, before.distinct)
        first, second = shapely.Polygon(before.points), shapely.Polygon(after.points)
        assert (first & second).area > 0.75 * (first | second).area


def test_the_default_follows_large_photos_more_closely_than_their_thumbnails():
    gains = []
    for height in range(1040, 1360, 40):
        horse = cv2.resize(~skimage.data.horse() * 1.0, (1600, height))
        mask = cv2.GaussianBlur(horse, (0, 0), 4) > 0.5
        pixels = np.where(mask[..., None], RED, (200, 210, 220)).astype(np.uint8)
        thumbnail = cv2.resize(pixels, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        large, small = (rimline.extract(image).contours[0].points for image in (pixels, thumbnail))
        close, rough = (outline_f(points, Region.of(mask), 0.001) for points in (large, 4 * small))
        gains.append(close - rough)
    assert np.mean(gains) > 0.025


def test_the_paper_preset_has_the_papers_pyramid(drawn):
    options = Options.of("paper")
    photo = pipeline.load(drawn((200, 150, 90, 60, RED), size=(481, 321))[0], options)
    shapes = [graph.shape for graph in pipeline.prepare(photo, options, load_model())]
    assert shapes == [(21, 31), (41, 61), (81, 121), (161, 241)]
    assert (options.cues, options.ranking, options.coefficients) == ("pb", "geometric-mean", 25)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_runs_may_travel_as_bytes_and_finish_in_any_order(preset):
    options, model, pixels = Options.of(preset), load_model(), skimage.data.coffee()
    contours = []
    for graph in pipeline.prepare(pipeline.load(pixels, options), options, model):
        graph = pipeline.Graph.from_bytes(graph.to_bytes())
        runs = [pipeline.group(graph, prior, options, model) for prior in (None, *contours)]
        runs = [pipeline.Candidates.from_bytes(run.to_bytes()) for run in runs]
        random.Random(1).shuffle(runs)
        chosen = pipeline.select(graph, runs, options, model, contours)
        contours = contours_from_bytes(contours_to_bytes(chosen))
    assert len(contours) > 10
    assert same(contours, rimline.extract(pixels, preset=preset).contours)


def test_paths_bytes_arrays_and_pil_images_agree(tmp_path):
    pixels, path = skimage.data.chelsea(), tmp_path / "cat.png"
    Image.fromarray(pixels).save(path)
    expected = rimline.extract(pixels).contours
    for image in (path, str(path), path.read_bytes(), Image.fromarray(pixels)):
        assert same(rimline.extract(image).contours, expected)


@pytest.mark.parametrize("choices", SETUPS, ids=str)
@pytest.mark.parametrize("shape", [(1, 1), (200, 300, 3)])
def test_a_blank_image_has_no_contours(shape, choices):
    assert rimline.extract(np.full(shape, 90, np.uint8), **choices).contours == []


@settings(max_examples=40)
@given(
    height=st.sampled_from([1, 2, 5, 40, 300]),
    width=st.sampled_from([2, 3, 64, 900]),
    blur=st.sampled_from([0.1, 2, 9]),
    size=st.sampled_from([32, 77, 200, 300]),
    choices=st.sampled_from(SETUPS),
    seed=st.integers(0, 99),
)
def test_any_picture_gives_sound_polygons(height, width, blur, size, choices, seed):
    noise = np.random.default_rng(seed).random((height, width, 3), np.float32)
    pixels = cv2.normalize(cv2.GaussianBlur(noise, (0, 0), blur), None, 0, 255, cv2.NORM_MINMAX)
    assert_sound(rimline.extract(pixels.astype(np.uint8), size=size, **choices))


@pytest.mark.parametrize(
    "choices",
    [
        {"cues": "sobel"},
        {"size": 5},
        {"priors": 2.0},
        {"frame": "False"},
        {"preset": "fast"},
        {"siz": 3},
    ],
    ids=str,
)
def test_a_bad_option_is_named(choices):
    with pytest.raises(OptionError, match=next(iter(choices))):
        rimline.extract(np.zeros((4, 4), np.uint8), **choices)


def test_options_from_numpy_are_plain_values():
    options = Options.of(size=np.int64(300), frame=np.False_)
    assert repr(options) == repr(Options(size=300, frame=False))


def test_the_library_loads_no_server_code():
    code = "import rimline, sys; rimline.extract; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "rimline.pipeline" in loaded
    assert not loaded & {"celery", "sqlalchemy", "fastapi", "redis", "psycopg", "torch", "scipy"}


def test_coarse_to_fine_beats_a_single_scale_on_real_photos(shared):
    folder, errors = shared / "data/objects/berkeley-train", {"ms": [], "ss": []}
    for image in sorted((folder / "images").iterdir())[::2]:
        truth = read_truth(folder / "masks" / f"{image.stem}.png")
        for method, found in errors.items():
            contours = rimline.extract(image, preset="paper", method=method).contours
            found.append(min((score_contour(c.points, truth).error for c in contours), default=2))
    assert np.mean(errors["ms"]) < min(0.6, np.mean(errors["ss"]) - 0.1)


def test_extracting_leaves_nothing_in_the_users_home(tmp_path):
    code = "import rimline, skimage.data; rimline.extract(skimage.data.chelsea())"
    subprocess.run([sys.executable, "-c", code], check=True, env={"HOME": str(tmp_path)})
    assert list(tmp_path.iterdir()) == []


def test_extracting_frees_its_memory_without_the_garbage_collector():
    pixels = skimage.data.chelsea()
    gc.collect()
    gc.disable()
    try:
        rimline.extract(pixels)
        assert not [held for held in gc.get_objects() if isinstance(held, pipeline.Graph)]
    finally:
        gc.enable()
