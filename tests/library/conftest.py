import cv2
import numpy as np
import pytest


@pytest.fixture
def drawn():
    """Draw ellipses (x, y, a, b, colour) on a noisy ground. Gives the picture and their masks."""

    def draw(*ellipses, size=(320, 240), seed=0):
        pixels, masks = np.full((*size[::-1], 3), (170, 185, 200), np.float32), []
        for x, y, a, b, colour in ellipses:
            mask = cv2.ellipse(np.zeros(size[::-1], np.uint8), (x, y), (a, b), 0, 0, 360, 1, -1) > 0
            pixels[mask] = colour
            masks = [*(behind & ~mask for behind in masks), mask]
        pixels += np.random.default_rng(seed).normal(0, 2, pixels.shape)
        return pixels.clip(0, 255).astype(np.uint8), masks

    return draw
