import json
from pathlib import Path

import numpy as np
from PIL import Image

import rimline as library


def test_maps_are_written_and_scored(rimline):
    Path("images/bad.jpg").touch()
    status, out, err = rimline("boundaries images -o maps --cues pb --truth masks -j 2")
    assert status == 1
    assert "bad.jpg: the file is empty" in err
    assert sorted(map(str, Path("maps").rglob("*.png"))) == [
        "maps/a.png",
        "maps/b.png",
        "maps/sub/a.png",
    ]
    with Image.open("maps/b.png") as written:
        assert np.array_equal(written, library.boundaries("images/b.jpg", cues="pb").to_uint8())

    (scores,) = json.loads(rimline("evaluate maps --truth masks --json -o r.html").out)["runs"]
    assert out == f"ODS {scores['ods']:.3f}, OIS {scores['ois']:.3f} over 3 images\n"
    assert scores["ods"] > 0.7
    assert "Precision and recall" in Path("r.html").read_text("utf-8")


def test_maps_do_not_go_among_the_photos(rimline):
    status, _, err = rimline("boundaries images -o images")
    assert status == 2
    assert "holds input images" in err
