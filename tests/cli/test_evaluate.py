import json
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image

NAMES = ["a.jpg", "b.jpg", "sub/a.jpg"]


def write_results(path, left, right, names=NAMES):
    contours = [{"points": [[left, 0], [right, 0], [right, 120], [left, 120]]}]
    lines = (json.dumps({"image": name, "contours": contours}) for name in names)
    Path(path).write_text("\n".join(lines))


def test_two_runs_are_compared(rimline):
    write_results("wide.jsonl", 0, 160)
    write_results("off.jsonl", 0, 10)
    status, out, err = rimline("evaluate wide.jsonl off.jsonl --truth masks --json")
    figures = json.loads(out)
    assert (status, err, figures["images"]) == (0, "", 3)
    wide, off = (run["first"]["mean"] for run in figures["runs"])
    assert (wide, off) == (pytest.approx(1 - 3.14 * 45.5 * 30.5 / (160 * 120), abs=0.01), 2)
    assert figures["differences"][0]["better"] == "wide.jsonl"
    assert re.search(
        r"off\.jsonl +3 +2\.000 ± 0\.000", rimline("evaluate off.jsonl --truth masks").out
    )


def test_runs_and_photos_pair_however_their_accents_are_stored(rimline):
    Path("images/b.jpg").rename("images/e\u0301.jpg")
    Path("masks/b.png").rename("masks/\u00e9.png")
    for run, name in (("mac.jsonl", "e\u0301.jpg"), ("linux.jsonl", "\u00e9.jpg")):
        write_results(run, 0, 160, ["a.jpg", name, "sub/a.jpg"])
    status, out, err = rimline("evaluate mac.jsonl linux.jsonl --truth masks --json -o r.html")
    assert (status, err, json.loads(out)["images"]) == (0, "", 3)


def test_masks_are_not_scored_as_boundary_maps(rimline):
    status, out, err = rimline("evaluate masks --truth masks")
    assert (status, out, err.count("filled areas")) == (2, "", 3)


def test_saved_maps_take_the_truth_of_their_photos(rimline):
    Image.open("images/b.jpg").save("images/a.png")
    Path("masks/a.png").rename("masks/a.jpg.png")
    shutil.copy("masks/b.png", "masks/a.png.png")
    direct = rimline("boundaries images -o maps --truth masks").out
    for path in Path("maps").rglob("*.png"):
        (copy := "tiffs" / path.with_suffix(".tif")).parent.mkdir(parents=True, exist_ok=True)
        Image.open(path).save(copy)
    status, out, err = rimline("evaluate maps tiffs --truth masks")
    assert (status, err) == (0, "")
    ods, ois = re.fullmatch(r"ODS (\S+), OIS (\S+) over 4 images\n", direct).groups()
    assert len(re.findall(rf" 4 +{ods} +{ois} ", out)) == 2


def test_stored_errors_give_the_same_means(rimline):
    rimline("extract images --size 96 --truth masks -o r.jsonl")
    fresh, stored = (
        json.loads(rimline(f"evaluate r.jsonl --json {truth}").out)["runs"][0]["best_of_5"]
        for truth in ("--truth masks", "")
    )
    assert stored == pytest.approx(fresh, abs=2e-4)


def test_nothing_is_skipped_in_silence(rimline):
    write_results("r.jsonl", 0, 160, ["a.jpg", "b.jpg", "c.jpg"])
    Image.new("L", (160, 120)).save("masks/b.png")
    Path("masks/sub/a.png").rename("masks/d.png")
    status, out, err = rimline("evaluate r.jsonl --truth masks --json")
    assert (status, json.loads(out)["images"]) == (1, 1)
    assert err.splitlines() == [
        "c.jpg: no ground truth in masks",
        "masks/d.png: matches no image",
        "masks/b.png: the ground truth is empty",
    ]


def test_the_report_is_self_contained_and_keeps_names_as_text(rimline):
    name = "<img src=x>$猫^"
    Path("images/b.jpg").rename(f"images/{name}.jpg")
    Path("masks/b.png").rename(f"masks/{name}.png")
    for run, right in (("one.jsonl", 160), ("<b>$猫^$.jsonl", 90)):
        write_results(run, 0, right, ["a.jpg", f"{name}.jpg", "sub/a.jpg"])
    assert rimline("evaluate one.jsonl <b>$猫^$.jsonl --truth masks -o r.html").status == 0
    page = Path("r.html").read_text("utf-8")
    assert "<img src=x>" not in page
    assert "&lt;img src=x&gt;$猫^.jpg" in page
    assert (page.count("data:image/jpeg"), page.count("data:image/svg")) == (3, 4)
    assert not re.search(r'(src|href)="(?!data:|#)', page)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("r.jsonl", "add --truth"),
        ("typo.jsonl --truth masks", "no such file"),
        ("twice.jsonl --truth masks", "2 results for b.jpg"),
        ("images/a.jpg --truth masks", "give a JSON Lines"),
        ("r.jsonl --truth masks -o r.jsonl", "one of the inputs"),
        ("maps.zip --truth masks", "unpack it"),
        ("masks", "need --truth"),
    ],
)
def test_mistakes_get_one_line(rimline, line, cause):
    write_results("r.jsonl", 0, 160)
    Path("maps.zip").touch()
    write_results("twice.jsonl", 0, 160, ["b.jpg", "b.jpg"])
    status, _, err = rimline(f"evaluate {line}")
    assert (status, err.count("\n")) == (2, 1)
    assert cause in err
