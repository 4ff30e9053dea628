"""Each format, read back by a tool that its users would use."""

import csv
import io
import json
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from rimline.errors import RimlineError
from rimline.exports.formats import FORMATS, Export
from rimline.exports.jsonl import read_results
from rimline.exports.selection import selected, simplify
from rimline.exports.streams import stream


def written(results, form):
    return b"".join(stream(results, Export(form), lambda r: np.zeros((r.height, r.width), "u1")))


def unzipped(results, form):
    archive = zipfile.ZipFile(io.BytesIO(written(results, form)))
    return {name: archive.read(name) for name in archive.namelist()}


def test_json_lines_hold_everything(results, tmp_path):
    text = written(results, "jsonl")
    first, failed, blank = map(json.loads, text.splitlines())
    assert first["contours"][0] == {
        "points": [[10, 5], [30, 5], [30, 25], [10, 25]],
        "score": 0.9,
        "distinct": True,
        "error": 0.25,
    }
    assert failed == {"image": "broken.jpg", "failure": "the file is empty", "contours": []}
    assert blank == {"image": "blank.png", "width": 8, "height": 6, "contours": []}
    (path := tmp_path / "r.jsonl").write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n\r\n"))
    assert written(read_results(path), "jsonl") == text


@pytest.mark.parametrize(
    "line", ["[1]", "{", '{"image": "a", "contours": [{}]}', '{"image": "a", "contours": [[1, 2]]}']
)
def test_a_bad_line_is_named(tmp_path, line):
    (path := tmp_path / "r.jsonl").write_text(f'{{"image": "good"}}\n{line}\n')
    with pytest.raises(RimlineError, match=r"r\.jsonl, line 2"):
        list(read_results(path))


def test_coco(results, tmp_path):
    (path := tmp_path / "r.json").write_bytes(written(results, "coco"))
    assert path.read_bytes().isascii()  # pycocotools opens it in the system's encoding.
    coco = COCO(path)
    sizes = [(image["file_name"], image["width"], image["height"]) for image in coco.imgs.values()]
    assert sizes == [("pets/猫 1.jpg", 60, 40), ("blank.png", 8, 6)]
    assert [a["bbox"] for a in coco.imgToAnns[1]] == [[10, 5, 20, 20], [40, 10, 20, 30]]
    for annotation in coco.anns.values():
        runs = coco.annToRLE(annotation)
        assert coco_mask.area(runs) == annotation["area"]
        assert list(coco_mask.toBbox(runs)) == annotation["bbox"]


def test_geojson(results):
    text = written(results, "geojson")
    polygons = shapely.from_geojson(text).geoms
    assert [(p.area, p.exterior.is_ccw) for p in polygons] == [(400, True), (600, True)]
    assert json.loads(text)["features"][1]["properties"]["score"] == 0.4


@pytest.mark.parametrize("form", ["coco", "geojson"])
def test_no_results_are_still_json(form):
    assert isinstance(json.loads(written([], form)), dict)


def test_csv(results):
    results[2] = replace(results[2], image='=HYPERLINK("x"),\n.png')
    rows = list(csv.DictReader(io.StringIO(written(results, "csv").decode(), newline="")))
    assert [shapely.from_wkt(row["wkt"]).area for row in rows[:3]] == [400, 303.75, 600]
    assert (rows[1]["rank"], rows[1]["x_max"], rows[1]["area"]) == ("2", "30.25", "303.75")
    assert rows[3]["failure"] == "the file is empty"
    assert rows[4]["image"] == "'" + results[2].image


def test_yolo(results):
    files = unzipped(results, "yolo")
    assert files["blank.txt"] == b""
    rows = np.loadtxt(io.BytesIO(files["pets/猫 1.txt"]))
    assert not rows[:, 0].any()
    assert rows[1, 1:].reshape(-1, 2) * (60, 40) == pytest.approx(results[0].contours[2].points)


def test_svg_keeps_a_name_as_text(results):
    name = "<script>&\"'\x01.jpg"
    (content,) = unzipped([replace(results[0], image=name)], "svg").values()
    root = ElementTree.fromstring(content)
    assert root.get("viewBox") == "0 0 60 40"
    assert root.findtext("{*}title") == name.replace("\x01", "\ufffd")
    assert (
        root.findall(".//{*}polygon")[-1].get("points") == "10.0,5.0 30.0,5.0 30.0,25.0 10.0,25.0"
    )


def test_mask(results):
    expected = np.zeros((40, 60))
    expected[5:25, 10:30] = expected[10:, 40:] = 255
    assert np.array_equal(
        Image.open(io.BytesIO(unzipped(results, "mask")["pets/猫 1.png"])), expected
    )


def test_overlay(results):
    pixels = np.asarray(Image.open(io.BytesIO(unzipped(results, "overlay")["pets/猫 1.jpg"])))
    assert pixels.shape == (40, 60, 3)
    assert pixels[4:6, 20, 0].max() > 100 > pixels[15, 20, 0] > 20 > pixels[35, 5, 0]


@pytest.mark.parametrize("form", FORMATS)
def test_exports_stream(results, form):
    remaining = iter(results * 50)
    chunks = stream(remaining, Export(form), lambda r: np.zeros((r.height, r.width), "u1"))
    for _ in range(3):
        next(chunks)
    assert len(list(remaining)) > 140


def test_file_names_stay_inside_and_apart(results):
    images = ["a.jpg", "A.png", "../a.png", "/etc/a.jpg", "..", "x" * 300 + ".jpg"]
    names = list(unzipped([replace(results[2], image=image) for image in images], "yolo"))
    assert names == [
        "a.txt",
        "A.png.txt",
        "a.png (2).txt",
        "etc/a.txt",
        "image.txt",
        "x" * 240 + ".txt",
    ]


@pytest.mark.parametrize(
    ("export", "scores"),
    [
        (Export("jsonl"), [0.9, 0.7, 0.4]),
        (Export("jsonl", objects=True), [0.9, 0.4]),
        (Export("coco", objects=False, top=2), [0.9, 0.7]),
        (Export("coco", min_score=0.5), [0.9]),
    ],
)
def test_selection(results, export, scores):
    assert [contour.score for contour in selected(results[0], export).contours] == scores


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 10**6), st.floats(0.1, 30), st.integers(3, 60))
def test_simplified_polygons_stay_simple(seed, tolerance, limit):
    walk = np.random.default_rng(seed).normal(0, 12, (25, 2)).cumsum(axis=0)
    winding = shapely.orient_polygons(shapely.LineString(walk).buffer(1.5, quad_segs=2)).exterior
    points = shapely.get_coordinates(winding)[:-1]
    near, few = simplify(points, tolerance), simplify(points, 0, limit)
    assert (
        shapely.distance(shapely.points(points), shapely.LinearRing(near)).max()
        <= tolerance * 1.001
    )
    assert 3 <= len(few) <= limit
    for simple in (near, few):
        assert shapely.Polygon(simple).is_valid
        assert shapely.LinearRing(simple).is_ccw
        assert set(map(tuple, simple)) <= set(map(tuple, points))
