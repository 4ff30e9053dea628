"""Half-disc gradients and crests, against plain versions and shapes with a known answer."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import hilbert

from rimline.detectors.half_discs import disc, histogram_gradient
from rimline.detectors.oriented import ANGLES, axes
from rimline.detectors.ridges import find_ridges
from rimline.detectors.textons import quadrature_pair


def plain_chi2(labels, bins, radius, spread):
    weights = disc(radius).astype(float)
    side = len(weights)
    padded = np.pad(labels, side // 2, "symmetric").astype(int)
    soft = np.maximum(spread - abs(padded[..., None] - np.arange(-spread, bins + spread)), 0)
    out = np.zeros((8, *labels.shape))
    for side_index, y, x in np.ndindex(out.shape):
        halves = (weights[..., 8] + sign * weights[..., side_index] for sign in (1, -1))
        g, h = (np.tensordot(half, soft[y : y + side, x : x + side]) for half in halves)
        g, h = g / g.sum(), h / h.sum()
        out[side_index, y, x] = 0.5 * ((g - h) ** 2 / np.maximum(g + h, 1e-12)).sum()
    return out


@settings(max_examples=40)
@given(
    shape=st.tuples(st.integers(1, 7), st.integers(1, 9)),
    bins=st.sampled_from([1, 2, 32, 64]),
    radius=st.sampled_from([1.5, 2.9, 5.8, 8]),
    spread=st.integers(1, 8),
    seed=st.integers(0, 99),
)
def test_sliding_disc_equals_histograms_counted_afresh(shape, bins, radius, spread, seed):
    labels = np.random.default_rng(seed).integers(0, bins, shape, np.uint8)
    expected = plain_chi2(labels, bins, radius, spread)
    assert histogram_gradient(labels, bins, radius, spread) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("orientation", range(8))
def test_gradient_is_greatest_along_the_boundary(orientation):
    labels = (axes(10, ANGLES[orientation])[1] > 0).astype(np.uint8)
    assert histogram_gradient(labels, 2, 5.8)[:, 10, 10].argmax() == orientation


def test_filters_are_a_hilbert_pair():
    even, odd = (kernel[:, 60] for kernel in quadrature_pair(0, 4, 2, 60))
    assert abs(np.corrcoef(hilbert(even).imag, odd)[0, 1]) > 0.999


def test_crest_of_a_ring_is_one_thin_loop_placed_within_a_tenth_of_a_pixel():
    y, x = np.indices((64, 80)) + 0.5
    ring = np.exp(-((np.hypot(x - 40.3, y - 31.8) - 20) ** 2) / 8).astype(np.float32)
    ridges = find_ridges(ring, 0.6)
    spokes = ridges.points - (40.3, 31.8)
    assert np.hypot(*spokes.T) == pytest.approx(20, abs=0.1)
    assert abs((spokes * ridges.normals).sum(axis=1)) == pytest.approx(20, abs=0.2)
    drawn = np.zeros(ring.shape, np.uint8)
    drawn[ridges.rows, ridges.columns] = 1
    assert cv2.connectedComponents(1 - drawn, connectivity=4)[0] == 3
    assert drawn.sum() < 6 * 20


def test_flat_and_sloping_maps_have_no_inner_crest():
    assert not len(find_ridges(np.ones((5, 5), np.float32)).rows)
    slope = np.tile(np.arange(9, dtype=np.float32), (5, 1))
    assert set(find_ridges(slope).columns) <= {8}
