"""Completion on drawn figures, where the missing contour is known."""

import numpy as np
import pytest

from benchmarks.completion_drawings import SIDE, along, dashed_circle, faded_edge, kanizsa
from rimline import boundaries
from rimline.boundary_maps import thin_map
from rimline.detectors.completion import colour_planes, complete
from rimline.model import load_model

# The threshold with the best F-measure on the training photos.
BOUNDARY = 0.2


def crests(energy):
    return thin_map(energy, SIDE, SIDE).strength


@pytest.mark.parametrize("corners", [3, 4])
def test_kanizsa_figures_get_their_subjective_contours(corners):
    figure = kanizsa(corners)
    local = crests(complete(figure.pixels, load_model())[0].local)
    completed = boundaries(figure.pixels, cues="completion").strength
    assert not along(local, figure.gaps).any()
    assert (along(completed, figure.gaps) > 0.03).mean() > 0.9
    inside = (figure.gaps + SIDE / 2) / 2
    assert (along(completed, inside) > 0.03).mean() < 0.2


@pytest.mark.parametrize("seed", range(3))
def test_a_dashed_circle_is_closed_and_stands_out_of_clutter(seed):
    figure = dashed_circle(seed)
    found = boundaries(figure.pixels, cues="completion")
    off_circle = abs(np.hypot(found.rows - SIDE / 2, found.columns - SIDE / 2) - 80) > 6
    clutter, in_gaps = found.probabilities[off_circle], along(found.strength, figure.gaps, 3)
    assert in_gaps.min() > np.median(clutter)
    assert np.median(in_gaps) > np.quantile(clutter, 0.9)


def test_conditioning_bridges_a_gap_that_the_fine_scale_alone_does_not():
    figure = faded_edge()
    alone, conditioned = (
        along(
            crests(complete(figure.pixels, load_model(), conditioned=c)[0].posterior), figure.gaps
        )
        for c in (False, True)
    )
    assert alone.min() < BOUNDARY < conditioned.min()
    assert conditioned.min() > 1.3 * alone.min()


def test_texture_is_suppressed_and_its_border_is_not():
    pixels = np.full((160, 240), 128, np.uint8)
    pixels[:, :120] = np.random.default_rng(0).integers(0, 256, (80, 60)).repeat(2, 0).repeat(2, 1)
    strength = boundaries(pixels, cues="completion").strength[20:-20]
    assert np.median(strength[:, 114:127].max(axis=1)) > 2 * BOUNDARY
    assert (strength[:, 20:100] > BOUNDARY).mean() < 0.005


def test_colour_is_used_only_where_there_is_some():
    grey = np.dstack([np.arange(256, dtype=np.uint8).reshape(16, 16)] * 3)
    assert len(colour_planes(grey)) == 1
    grey[0, 0] = 200, 30, 30
    assert len(colour_planes(grey)) == 3
