"""Drawn photos, cheap options, and comparisons with the library."""

import itertools
import os
from uuid import uuid4

import cv2
import numpy as np
from hypothesis import HealthCheck, settings
from sqlalchemy import text

from benchmarks.service_rig import drawn
from rimline.contour import Contour
from rimline.model import load_model, model_file
from rimline.options import Options
from rimline.pipeline import extract_with
from rimline_services.stack import binaries
from rimline_services.stack.stack import Stack
from rimline_store.database import Lock
from rimline_store.outlines import encode_contours
from rimline_store.paging import Paging
from rimline_store.queries import find_contours
from rimline_store.tables import contours

CHEAP = Options(cues="pb", size=96, priors=3, hypotheses=20, contours=5)

_seeds = itertools.count(1000)


class ServersAlone(Stack):
    def _add_services(self, listener, scratch):
        pass


def hide_installed_servers(monkeypatch):
    """A stack then takes conda-forge's."""
    monkeypatch.setenv("PATH", os.devnull)
    monkeypatch.setattr(binaries, "POSTGRES_FOLDERS", ())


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


def own_model(path):
    """A model with a queue of its own, so that its worker takes no other test's messages."""
    name = "grouping/pb/prior/log_ratios"
    path.write_bytes(model_file({name: load_model()[name] + 1}))


on_one_database = settings(
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def new_batch(client, options=CHEAP, **choices):
    return client.open_batch(uuid4().hex, options, **choices)


def halt_admission(db):
    """Until `resume_admission`, or the end of this connection."""
    db.execute(text(f"SELECT pg_advisory_lock({Lock.DISPATCH.value})"))


def resume_admission(db):
    db.execute(text("SELECT pg_advisory_unlock_all()"))


def store_contours(db, name, results):
    """A finished batch with an image for each list of contours."""
    batch = """INSERT INTO batches (name, options, model, recipe)
        VALUES (:name, '{}', '', '') RETURNING id"""
    image = """INSERT INTO images (batch_id, name, file, recipe, state, width, height, points)
        VALUES (:batch, :name, '', '', 'done', 100, 100, :points) RETURNING id"""
    batch_id = db.scalar(text(batch), {"name": name})
    for number, result in enumerate(results):
        points, rows = encode_contours(result)
        values = {"batch": batch_id, "name": f"{number}.png", "points": points}
        keys = {"batch_id": batch_id, "image_id": db.scalar(text(image), values)}
        db.execute(contours.insert(), [keys | row for row in rows])


def store_triangles(db, name, random, images, ranks):
    """A batch of triangles on whole pixels, whose scores often tie."""
    corners = random.integers(0, 100, (images, ranks, 3, 2)).astype(float)
    results = [[Contour(points, random.integers(9) / 8) for points in each] for each in corners]
    store_contours(db, name, results)


def paged_contours(db, wanted, sort, limit=97):
    """Each match's image and rank, from pages that are all full but the last."""
    after = None
    while True:
        page = find_contours(db, wanted, Paging(sort, after, limit))
        yield from ((row.image_id, row.rank) for row in page.rows)
        if (after := page.next) is None:
            return
        assert len(page.rows) == limit


def assert_as_extracted(result, photo, options=CHEAP):
    expected = extract_with(photo, options, load_model())
    assert result.failure is None
    assert (result.width, result.height) == (expected.width, expected.height)
    for found, wanted in zip(result.contours, expected.contours, strict=True):
        assert (found.score, found.distinct) == (wanted.score, wanted.distinct)
        np.testing.assert_array_equal(found.points, wanted.points)
