import os
import zipfile
from pathlib import Path

import numpy as np
import pytest

from rimline.errors import RimlineError
from rimline.exports.formats import Export, format_of
from rimline.exports.saving import check_apart, save
from rimline.photos.sources import walk


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos/pets").mkdir(parents=True)
    for name in ("photos/blank.png", "photos/pets/猫 1.jpg", "truth.json"):
        Path(name).write_bytes(b"input")
    return [Path("photos"), Path("truth.json")]


def tree():
    return {str(path): path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_the_extension_chooses_the_format():
    names = ["a.JSON", "a.geojson", "a.csv", "a.svg", "a.png", "a.jpeg", "a.txt", "a"]
    formats = ["coco", "geojson", "csv", "svg", "mask", "overlay", "yolo", "jsonl"]
    assert [format_of(Path(name)) for name in names] == formats


def test_a_file_an_image_goes_to_a_folder_a_zip_or_one_file(results):
    for output in ("new/masks", "new/masks", "masks.zip"):
        save(results, Export("mask"), Path(output))
    save(results[:2], Export("mask"), Path("one.png"))
    assert sorted(os.listdir("new/masks")) == ["blank.png", "pets"]  # noqa: PTH208
    with zipfile.ZipFile("masks.zip") as archive:
        content = archive.read("pets/猫 1.png")
    assert content == Path("new/masks/pets/猫 1.png").read_bytes() == Path("one.png").read_bytes()


@pytest.mark.parametrize(
    ("form", "output"),
    [("coco", "truth.json"), ("svg", "photos"), ("svg", "new"), ("svg", "a.zip")],
)
def test_an_interrupted_export_changes_nothing(results, form, output):
    def interrupted():
        yield from results
        raise KeyboardInterrupt

    before = tree()
    with pytest.raises(KeyboardInterrupt):
        save(interrupted(), Export(form), Path(output))
    assert tree() == before


@pytest.mark.parametrize(
    ("form", "output", "cause"),
    [
        ("coco", "photos/../truth.json", "one of the inputs"),
        ("mask", "photos/blank.png", "one of the inputs"),
        ("mask", "photos", "holds input images"),
        ("overlay", "photos/pets", "holds input images"),
        ("jsonl", "photos/blank.png", "is text"),
        ("jsonl", "photos", "is one file"),
        ("svg", "two.svg", "can hold one image"),
        ("svg", "truth.json/x", "not a folder"),
        ("mask", None, "add -o"),
    ],
)
def test_refusals(results, photos, form, output, cause):
    before = tree()
    with pytest.raises(RimlineError, match=cause):
        save(results, Export(form), output and Path(output), inputs=photos)
    assert tree() == before


def test_a_mask_never_replaces_the_photo_beside_it(results):
    before = tree()
    with pytest.raises(RimlineError, match=r"blank\.png is one of the inputs"):
        save(results, Export("mask"), Path("photos"), inputs=[Path("photos/blank.png")])
    assert tree() == before


@pytest.mark.parametrize("form", ["mask", "overlay"])
def test_only_rimlines_own_pictures_are_replaced(results, form):
    def export(folder):
        save(results, Export(form), Path(folder), lambda r: np.zeros((r.height, r.width), "u1"))

    export("out")
    export("out")
    before = tree()
    with pytest.raises(RimlineError, match="Rimline did not write it"):
        export("photos")
    assert tree() == before


@pytest.mark.parametrize("output", ["out", "out.zip"])
@pytest.mark.parametrize("form", ["yolo", "svg", "mask", "overlay"])
def test_an_export_replaces_its_earlier_self(results, form, output):
    def export(top):
        chosen = Export(form, objects=False, top=top)
        save(results, chosen, Path(output), lambda r: np.zeros((r.height, r.width), "u1"))
        return tree()

    assert export(3) != export(1)


@pytest.mark.parametrize(
    ("form", "name", "content"),
    [
        ("yolo", "blank.txt", "3 0.10000000 0.10000000 0.20000000 0.20000000\n"),
        ("yolo", "blank.txt", "0 0.1 0.1 0.2 0.2 0.3 0.1\n"),
        ("yolo", "blank.txt", "0 0.50000000 0.50000000 0.20000000 0.30000000\n"),
        ("yolo", "blank.txt", "a caption"),
        ("svg", "blank.svg", '<svg xmlns="http://www.w3.org/2000/svg">\n</svg>\n'),
        ("mask", "blank.png", "a photo"),
    ],
)
def test_a_user_s_own_file_is_kept_in_a_folder_in_a_zip_and_alone(results, form, name, content):
    for output in ("out", "out.zip"):
        save(results[:1], Export(form), Path(output))
    Path("out", name).write_text(content)
    with zipfile.ZipFile("out.zip", "a") as archive:
        archive.writestr(name, content)
    Path("damaged.zip").write_text(content)
    before = tree()
    for output in ("out", "out.zip", "damaged.zip", f"out/{name}"):
        with pytest.raises(RimlineError, match="Rimline did not write it"):
            save(results, Export(form), Path(output))
    assert tree() == before


@pytest.mark.parametrize("content", [b"\xff\xd8\xff\xe0", b"MATLAB".ljust(124) + b"\0\1IM"])
def test_text_does_not_replace_a_binary_file(results, content):
    Path("photos/scan").write_bytes(content)
    with pytest.raises(RimlineError, match="Rimline did not write it"):
        save(results, Export(), Path("photos/scan"))
    assert Path("photos/scan").read_bytes() == content


@pytest.mark.parametrize(
    ("form", "output", "content"), [("jsonl", "a.txt", "old"), ("mask", "a.zip", "")]
)
def test_a_named_text_file_and_an_empty_file_are_replaced(results, form, output, content):
    Path(output).write_text(content)
    save(results, Export(form), Path(output))
    assert Path(output).stat().st_size > len(content)


@pytest.mark.parametrize(("form", "place"), [("mask", "a"), ("yolo", "a.zip"), ("jsonl", "a")])
def test_maps_share_a_place_only_with_a_folder_of_other_files(form, place):
    with pytest.raises(RimlineError, match="its own place"):
        check_apart(Export(form), Path(place), Path("photos/..", place))
    check_apart(Export("yolo"), Path("a"), Path("a"))
    check_apart(Export(form), Path(place), Path("maps"))


def test_pictures_written_among_the_photos_are_not_taken_for_photos(results, photos):
    for _ in range(2):
        save(results, Export("mask"), Path("photos/masks"), inputs=photos)
    assert [source.name for source in walk(photos[:1])] == ["blank.png", "pets/猫 1.jpg"]
    assert len(list(walk([Path("photos/masks")]))) == 2


def test_a_folder_of_labels_hides_no_photos_and_may_take_pictures(results, photos):
    for folder in ("photos/new", "photos/out"):
        save(results, Export("yolo"), Path(folder), inputs=photos)
    Path("photos/new/a.jpg").write_bytes(b"input")
    save(results, Export("mask"), Path("photos/out"), inputs=photos)
    assert [s.name for s in walk(photos[:1])] == ["blank.png", "new/a.jpg", "pets/猫 1.jpg"]


def test_a_file_is_known_as_rimlines_own_in_capitals_too(results):
    for top in (3, 1):
        save(results[:1], Export("svg", objects=False, top=top), Path("ONE.SVG"))
    assert Path("ONE.SVG").read_text().count("<polygon") == 1


def test_a_pipe_is_written_to_and_not_replaced(results):
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    save(results, Export(), Path("pipe"))
    assert os.read(reader, 10_000).count(b"\n") == 3
    os.close(reader)


@pytest.mark.parametrize(("kind", "name"), [("jsonl", "a.jsonl"), ("mask", "a.png")])
def test_a_read_only_file_is_not_replaced(results, unprivileged, kind, name):
    Path().chmod(0o777)
    (output := Path(name)).touch()
    output.chmod(0o444)
    with unprivileged(), pytest.raises(RimlineError, match=f"{name} is read-only"):
        save(results[:1], Export(kind), output)
    assert not output.read_bytes()
    output.chmod(0o666)
    with unprivileged():
        save(results[:1], Export(kind), output)
    assert output.read_bytes()
