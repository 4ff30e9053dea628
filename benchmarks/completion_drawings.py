"""Drawn figures whose contours are partly missing (Ren and Malik's Figs. 8 to 10)."""

from typing import NamedTuple

import cv2
import numpy as np

from rimline.arrays import Array, Bytes, Doubles
from rimline.detectors.oriented import axes

SIDE = 256
FINE = 4  # Drawing at this multiple of the size and reducing gives smooth edges.


class Drawing(NamedTuple):
    pixels: Bytes
    gaps: Doubles
    """(n, 2), x first: points of the contour where nothing is drawn."""


def kanizsa(corners: int = 3) -> Drawing:
    """Black discs with wedges cut out, as if a white polygon lay on them."""
    canvas, radius = _canvas(), 30
    vertices = _on_circle(
        np.arange(corners) * 2 * np.pi / corners + 0.3, 52 / np.sin(np.pi / corners)
    )
    for vertex in _fine(vertices):
        cv2.circle(canvas, vertex, FINE * radius, (0,), cv2.FILLED)
    cv2.fillPoly(canvas, [_fine(vertices)], (255,))
    shares = np.linspace(0.34, 0.66, 12)[:, None, None]
    gaps = vertices + shares * (np.roll(vertices, 1, axis=0) - vertices)
    return Drawing(_reduced(canvas), gaps.reshape(-1, 2))


def dashed_circle(seed: int = 0) -> Drawing:
    """Twenty dashes round a circle, among a hundred like them at random."""
    canvas, radius, half = _canvas(), 80, 7
    angles = np.arange(20) * np.pi / 10
    dashes = [
        (centre, a + np.pi / 2)
        for centre, a in zip(_on_circle(angles, radius), angles, strict=True)
    ]
    rng = np.random.default_rng(seed)
    for centre in rng.uniform(0, SIDE, (2000, 2)):
        if len(dashes) < 120 and all(np.hypot(*(centre - other)) > 17 for other, _ in dashes):
            dashes.append((centre, rng.uniform(0, np.pi)))
    for centre, angle in dashes:
        ends = centre + np.outer((-half, half), (np.cos(angle), np.sin(angle)))
        cv2.polylines(canvas, [_fine(ends)], False, (0,), 2 * FINE)
    return Drawing(_reduced(canvas), _on_circle(angles + np.pi / 20, radius))


def faded_edge(gap: int = 24) -> Drawing:
    """A straight edge whose contrast vanishes over `gap` pixels, like Fig. 10's penguin."""
    ahead, across = axes(SIDE // 2, 0.4)
    fade = np.clip((abs(ahead) - gap / 2) / 4, 0, 1)
    grey = 128 + 100 * fade * np.tanh(across) * np.exp(-((across / 8) ** 2))
    gaps = SIDE / 2 + 0.5 + np.outer(np.linspace(-gap / 2, gap / 2, 9), (np.cos(0.4), np.sin(0.4)))
    return Drawing(np.dstack([np.rint(grey[:SIDE, :SIDE]).astype(np.uint8)] * 3), gaps)


def along(strength: Array, points: Doubles, reach: int = 2) -> Array:
    """The map's greatest value within `reach` pixels of each point."""
    nearby = cv2.dilate(strength, np.ones((2 * reach + 1, 2 * reach + 1), np.uint8))
    return np.asarray(nearby[points[:, 1].astype(int), points[:, 0].astype(int)])


def _canvas() -> Bytes:
    return np.full((FINE * SIDE, FINE * SIDE), 255, np.uint8)


def _on_circle(angles: Doubles, radius: float) -> Doubles:
    return np.asarray(SIDE / 2 + radius * np.column_stack([np.cos(angles), np.sin(angles)]))


def _fine(points: Doubles) -> Array:
    return np.rint(FINE * points).astype(np.int32)


def _reduced(canvas: Bytes) -> Bytes:
    return np.dstack([cv2.resize(canvas, (SIDE, SIDE), interpolation=cv2.INTER_AREA)] * 3)
