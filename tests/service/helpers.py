"""Drawn photos, cheap options, and comparisons with the library."""

import itertools
from uuid import uuid4

import cv2
import numpy as np

from benchmarks.service_rig import drawn
from rimline.model import load_model
from rimline.options import Options
from rimline.pipeline import extract_with

CHEAP = Options(cues="pb", size=96, priors=3, hypotheses=20, contours=5)

_seeds = itertools.count(1000)


def write_photos(folder, count):
    """`count` photos that no other test has, in photos/, with their masks in masks/."""
    for part in ("photos", "masks"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for number in range(count):
        photo, mask = drawn(next(_seeds))
        (folder / f"photos/{number:03}.png").write_bytes(photo)
        cv2.imwrite(str(folder / f"masks/{number:03}.png"), mask)
    return folder / "photos"


def new_photo():
    return drawn(next(_seeds))[0]


def new_batch(client, options=CHEAP, **choices):
    return client.open_batch(uuid4().hex, options, **choices)


def assert_as_extracted(result, photo, options=CHEAP):
    expected = extract_with(photo, options, load_model())
    assert result.failure is None
    assert (result.width, result.height) == (expected.width, expected.height)
    for found, wanted in zip(result.contours, expected.contours, strict=True):
        assert (found.score, found.distinct) == (wanted.score, wanted.distinct)
        np.testing.assert_array_equal(found.points, wanted.points)
