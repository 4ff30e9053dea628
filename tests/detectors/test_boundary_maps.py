"""`rimline.boundaries` with each kind of cue, and fitting the detectors."""

from typing import get_args

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data

from rimline import ImageError, RimlineError, boundaries
from rimline.boundary_maps import boundaries_with, boundary_energy
from rimline.evaluation.regions import Region
from rimline.evaluation.truth import Truth
from rimline.fitting.boundaries import fit_boundaries
from rimline.model import load_model
from rimline.options import Cues
from rimline.photos import read_photo

every_cue = pytest.mark.parametrize("cues", get_args(Cues))


def ball(width, height, inside=(200, 60, 40), outside=(90, 140, 190), centre=(0.55, 0.5)):
    pixels = np.full((height, width, 3), outside, np.uint8)
    middle, radius = np.multiply(centre, (width, height)).astype(int), height // 3
    cv2.circle(pixels, middle, radius, inside, cv2.FILLED, cv2.LINE_AA)
    return pixels, middle, radius


@every_cue
@pytest.mark.parametrize("size", [(300, 200), (2400, 1500)])
def test_a_ball_gives_a_thin_ring_with_its_tangents(cues, size):
    pixels, middle, radius = ball(*size)
    found = boundaries(pixels, cues=cues)
    assert found.strength.shape == found.orientation.shape == size[::-1]
    y, x = np.nonzero(found.strength > 0.25)
    spokes = (x - middle[0]) + 1j * (y - middle[1])
    on = abs(abs(spokes) - radius) < size[0] / 150
    assert on.mean() > 0.9
    assert 5.2 * radius < on.sum() < 7 * radius
    assert np.median(abs(np.cos(found.orientation[y, x] - np.angle(spokes)))) < 0.1
    assert found.orientation.min() >= 0
    assert found.orientation.max() < np.pi
    assert np.array_equal(found.to_uint8(), np.rint(255 * found.strength))


@pytest.mark.parametrize("cues", ["pb", "completion"])
def test_a_boundary_of_colour_alone_is_found(cues):
    pixels, _, radius = ball(200, 150, (200, 100, 100), (60, 148, 100))
    assert (boundaries(pixels, cues=cues).strength > 0.05).sum() > 5 * radius


@every_cue
@pytest.mark.parametrize("shape", [(1, 1), (60, 90), (2, 900)])
def test_a_blank_image_has_no_boundaries(cues, shape):
    found = boundaries(np.full((*shape, 3), (30, 200, 90), np.uint8), cues=cues).to_uint8()
    assert found.shape == shape
    assert not found.any()


@every_cue
@settings(max_examples=15)
@given(height=st.integers(1, 40), width=st.sampled_from([1, 2, 3, 17, 33, 700]))
def test_energy_is_a_probability_at_any_size(cues, height, width):
    pixels = np.random.default_rng(height).integers(0, 256, (height, width, 3), np.uint8)
    energy = boundary_energy(pixels, cues, load_model())
    assert (energy.shape, energy.dtype) == ((height, width), np.float32)
    assert 0 <= energy.min() <= energy.max() <= 1
    assert boundaries(pixels, cues=cues).strength.shape == (height, width)


@every_cue
def test_a_photo_gives_the_same_map_every_time(cues):
    photo = data.chelsea()[::2, ::2]
    first, second = (boundaries(photo, cues=cues).strength for _ in range(2))
    assert first.any()
    assert np.array_equal(first, second)


def test_bad_input_is_named():
    with pytest.raises(ImageError):
        boundaries(b"not an image")
    with pytest.raises(ValueError, match="cues must be one of learned, pb, completion"):
        boundaries(data.chelsea(), cues="canny")


def masked_ball(seed):
    rng = np.random.default_rng(seed)
    centre = rng.uniform(0.4, 0.6, 2)
    pixels = ball(120, 90, centre=centre)[0] + rng.integers(0, 30, (90, 120, 3), np.uint8)
    mask = ball(120, 90, (1, 1, 1), (0, 0, 0), centre)[0][..., 0] > 0
    return read_photo(pixels), Truth("mask", 120, 90, [Region.of(mask)])


def test_detectors_fitted_on_masks_alone_find_such_objects():
    arrays = fit_boundaries(map(masked_ball, range(4)), load_model())
    shipped = {k: v for k, v in load_model().arrays.items() if k.startswith(("pb/", "completion/"))}
    assert {k: (v.shape, v.dtype) for k, v in arrays.items()} == {
        k: (v.shape, v.dtype) for k, v in shipped.items()
    }
    photo, truth = masked_ball(9)
    rim = cv2.morphologyEx(truth.masks()[0].view(np.uint8), cv2.MORPH_GRADIENT, np.ones((5, 5)))
    for cues in ("pb", "completion"):
        found = boundaries_with(photo.pixels, cues, load_model().updated(arrays)).strength > 0.5
        assert found.sum() > 120
        assert rim[found].mean() > 0.95


def test_too_little_truth_is_refused():
    with pytest.raises(RimlineError, match="give more images"):
        fit_boundaries([masked_ball(0)], load_model())
