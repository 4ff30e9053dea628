"""The BSDS benchmark for boundary maps (Martin, Fowlkes and Malik 2004), at 24 thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

from rimline.arrays import Array, Bytes, Doubles
from rimline.evaluation.scores import TOLERANCE, rim
from rimline.evaluation.truth import Truth

THRESHOLDS = np.arange(1, 25) / 25
MAX_SIDE = 1024
"""Larger maps are scored on a coarser grid, since matching grows faster than the pixels do."""
STEPS_A_PIXEL = 100
NEIGHBOURS = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))
"""Rows and columns, counterclockwise from the east."""


@dataclass(frozen=True)
class BoundarySummary:
    images: int
    ods: float
    """The F-measure at the one threshold that is best for the whole set."""
    ois: float
    """The F-measure with each image at its own best threshold."""
    threshold: float


def boundary_counts(strength: Bytes, truth: Truth) -> Array:
    """Hold a thin 8-bit map against each annotator, or against the outlines of true objects.

    Gives a row for each threshold: true pixels that were hit, true pixels, found pixels that hit
    for any annotator, and found pixels. Rows of different images add up.
    """
    height, width = strength.shape
    truth.check_size(width, height)
    marked = [np.argwhere(mask) for mask in truth.boundary_masks()]
    marked = marked or [np.concatenate([rim(r)[:, ::-1] for r in truth.objects]).astype(int)]
    if (step := -(-max(width, height) // MAX_SIDE)) > 1:
        block = np.ones((step, step), np.uint8)
        strength = np.asarray(cv2.dilate(strength, block, anchor=(0, 0)), np.uint8)[::step, ::step]
        marked = [np.argwhere(thin(_drawn(pixels // step, strength.shape))) for pixels in marked]
    annotators = [KDTree(pixels) for pixels in marked]
    reach = TOLERANCE * float(np.hypot(*strength.shape))
    rows = []
    for threshold in THRESHOLDS:
        found = KDTree(np.argwhere(thin(strength / 255 >= threshold)))
        hits = [_partners(found, annotator, reach) for annotator in annotators]
        either = np.unique(np.concatenate(hits))
        rows.append((sum(map(len, hits)), sum(map(len, marked)), len(either), found.n))
    return np.array(rows)


def precision_recall(counts: Array) -> tuple[Doubles, Doubles]:
    return counts[..., 2] / np.maximum(counts[..., 3], 1), counts[..., 0] / counts[..., 1]


def f_measure(counts: Array) -> Doubles:
    precision, recall = precision_recall(counts)
    return np.asarray(2 * precision * recall / np.maximum(precision + recall, 1e-12))


def summarize_boundaries(counts: Sequence[Array]) -> BoundarySummary:
    """ODS and OIS from each image's `boundary_counts`."""
    tables = np.array(counts)
    shared = f_measure(tables.sum(axis=0))
    own = tables[np.arange(len(tables)), f_measure(tables).argmax(axis=1)].sum(axis=0)
    threshold = float(THRESHOLDS[shared.argmax()])
    return BoundarySummary(len(tables), float(shared.max()), float(f_measure(own)), threshold)


def thin(mask: Array) -> Array:
    """Guo and Hall's thinning to lines one pixel wide, which BSDS applies at each threshold."""
    padded = np.pad(mask != 0, 1).astype(np.uint8)
    flat = padded.ravel()
    offsets = np.array(NEIGHBOURS) @ (padded.shape[1], 1)
    alive, before = np.flatnonzero(flat), -1
    while len(alive) != before:
        before = len(alive)
        for removable in _removable():
            codes = np.packbits(flat[alive[:, None] + offsets], axis=1, bitorder="little")[:, 0]
            gone = removable[codes]
            flat[alive[gone]] = 0
            alive = alive[~gone]
    return padded[1:-1, 1:-1].astype(bool)


@cache
def _removable() -> tuple[Array, Array]:
    """For each of the two half-steps, which of the 256 neighbourhoods let the centre go."""
    x = np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0, bitorder="little") == 1
    sides, corners = x[::2], x[1::2]
    next_sides = np.roll(sides, -1, axis=0)
    one_piece = (~sides & (corners | next_sides)).sum(axis=0) == 1
    bulk = np.minimum((sides | corners).sum(axis=0), (corners | next_sides).sum(axis=0))
    free = one_piece & (bulk >= 2) & (bulk <= 3)
    return free & ~((x[1] | x[2] | ~x[7]) & x[0]), free & ~((x[5] | x[6] | ~x[3]) & x[4])


def _partners(found: KDTree, true: KDTree, reach: float) -> Array:
    """The found pixels that get a true pixel of their own, in the nearest one-to-one matching."""
    pairs = true.sparse_distance_matrix(found, reach, output_type="ndarray")
    # Each true pixel also has a costly stand-in, so that a full matching always exists.
    own = np.arange(true.n)
    stand_ins = np.full(true.n, 100 * STEPS_A_PIXEL * max(reach, 1))
    costs = np.rint(np.concatenate([1 + STEPS_A_PIXEL * pairs["v"], stand_ins]))
    ends = np.concatenate([pairs["i"], own]), np.concatenate([pairs["j"], found.n + own])
    partners = min_weight_full_bipartite_matching(csr_array((costs, ends)))[1]
    return partners[partners < found.n]


def _drawn(pixels: Array, shape: tuple[int, ...]) -> Array:
    mask = np.zeros(shape, bool)
    mask[tuple(pixels.T)] = True
    return mask
