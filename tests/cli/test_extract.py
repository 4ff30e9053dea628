import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image

import rimline as library
from rimline_services.cli import build

SMALL = "--size 96 --contours 4"
PROGRAM = [sys.executable, "-c", "from rimline_services.cli import main; raise SystemExit(main())"]


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def test_a_pipe_gets_the_librarys_contours_and_nothing_else(rimline):
    status, out, err = rimline(f"extract images {SMALL} --jobs 2")
    assert (status, err) == (0, "")
    assert [record["image"] for record in records(out)] == ["a.jpg", "b.jpg", "sub/a.jpg"]
    expected = library.extract("images/b.jpg", size=96, contours=4).contours
    assert [c["points"] for c in records(out)[1]["contours"]] == [
        c.points.tolist() for c in expected
    ]
    archive = shutil.make_archive("photos", "zip", "images")
    assert sorted(rimline(f"extract {archive} {SMALL} -j 1").out.split()) == out.split()


def test_a_bad_image_fails_alone(rimline):
    Path("images/a.jpg").write_bytes(Path("images/a.jpg").read_bytes()[:900])
    Path("images/\x1b[2J.png").touch()
    Path("images/notes.txt").touch()
    Image.new("L", (1, 1)).save("images/dot.png")
    status, out, err = rimline(f"extract images {SMALL}")
    found = {record["image"]: record for record in records(out)}
    assert status == 1
    assert "truncated" in found["a.jpg"]["failure"]
    assert found["b.jpg"]["contours"]
    assert found["dot.png"] == {"image": "dot.png", "width": 1, "height": 1, "contours": []}
    for expected in ("a.jpg: the image is trunc", r"\x1b[2J.png: the file is empty", "notes.txt"):
        assert expected in err


def test_bad_truth_costs_only_its_own_errors(rimline):
    Image.new("L", (5, 5), 255).save("masks/b.png")
    status, out, err = rimline(f"extract images {SMALL} --truth masks")
    first, second, _ = (record["contours"][0] for record in records(out))
    assert (status, "error" in second) == (1, False)
    assert first["error"] < 0.2
    assert "masks/b.png: the ground truth is 5×5 but the image is 160×120" in err


def test_overlays_from_an_archive(rimline):
    archive = shutil.make_archive("photos", "gztar", "images")
    assert rimline(f"extract {archive} {SMALL} --format overlay -o out").status == 0
    with Image.open("out/sub/a.jpg") as overlay:
        assert overlay.size == (160, 120)


@pytest.mark.parametrize("name", ["mine.pdf", "mine.svg"])
def test_a_scale_drawing_can_be_made_again(rimline, name):
    assert [rimline(f"scales images/a.jpg -o {name}").status for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("name", ["mine.png", "mine.jpg"])
def test_the_scale_picture_replaces_its_own_kind_and_no_other_picture(rimline, name):
    assert [rimline(f"scales images/a.jpg -o {name}").status for _ in range(2)] == [0, 0]
    Image.new("RGB", (4, 4)).save(name)
    before = Path(name).read_bytes()
    assert "Rimline did not write it" in rimline(f"scales images/a.jpg -o {name}").err
    assert Path(name).read_bytes() == before


def test_the_scale_picture(rimline):
    assert rimline("scales images/a.jpg -o scales.png").status == 0
    with Image.open("scales.png") as picture:
        columns = np.array_split(np.asarray(picture.convert("RGB"), int), 4, axis=1)
    for column, line in zip(
        columns[1:], [(47, 208, 255), (255, 196, 0), (255, 92, 160)], strict=True
    ):
        assert (np.abs(column - line).max(axis=2) < 30).sum() > 200


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("extract imgs", "imgs: no such file or folder"),
        ("extract", "See `rimline extract --help`"),
        ("extrct images", "Did you mean 'extract'"),
        ("extract images --method best", "'ms', 'ss', 'rc', 'ej'"),
        ("extract images --size 5", "from 32 to 2048"),
        ("extract images --tolerance nan", "tolerance"),
        ("extract images --model images/a.jpg", "not a model file"),
        ("extract images --truth nowhere", "nowhere: no such file"),
        ("extract images --truth masks --format mask -o masks", "holds input images"),
        ("extract images --format yolo", "add -o FOLDER"),
        ("extract images -o out/", "add --format"),
        ("scales images/a.jpg -o images/a.jpg", "one of the inputs"),
    ],
)
def test_mistakes_get_one_line(rimline, line, cause):
    status, out, err = rimline(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize(
    "command", [c.name or c.callback.__name__ for c in build().registered_commands]
)
def test_every_command_has_an_example(rimline, command):
    status, out, _ = rimline(f"{command} --help")
    assert status == 0
    assert f"rimline {command}" in out.partition("Example")[2]


def test_help_loads_no_heavy_library():
    script = "import sys; from rimline_services.cli import main; main([]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1]
    heavy = {"celery", "fastapi", "sqlalchemy", "psycopg", "redis", "httpx", "numpy", "rich"}
    assert not heavy & set(loaded.split())


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_a_stopped_run_leaves_no_process_and_no_result(ending):
    for index in range(500):
        os.link("images/a.jpg", f"images/{index}.jpg")
    with psutil.Popen([*PROGRAM, "extract", "images", "-o", "out.jsonl", "-j", "2"]) as process:
        while process.poll() is None and len(children := process.children()) < 2:
            time.sleep(0.02)
        getattr(process, ending)()
    alive = psutil.wait_procs(children, timeout=3)[1]
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
    assert not Path("out.jsonl").exists()
    assert ending == "kill" or (process.returncode, list(Path().glob(".*"))) == (130, [])


def test_a_label_that_yolo_would_not_find_is_named(rimline):
    Image.open("images/b.jpg").save("images/a.png")
    status, _, err = rimline(f"extract images {SMALL} --format yolo -o labels")
    assert (status, err) == (
        0,
        "a.png: its stem repeats, so YOLO will not find a.png.txt; rename it\n",
    )
