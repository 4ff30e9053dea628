import io
import os
import struct
import sys
import tarfile
import zipfile
import zlib

import pytest

from rimline.errors import ImageError, RimlineError
from rimline.photos import archives
from rimline.photos.sources import count, walk

JPEG = b"\xff\xd8\xff" + bytes(range(256)) * 8
TREE = {
    "a.jpg": JPEG,
    "b/a.jpg": JPEG + b"b",
    "b/broken.PNG": b"",
    "b/no extension": JPEG,
    "b/猫.jpeg": JPEG,
    "notes.txt": b"BM is how these notes begin",
    "raw.NEF": b"MM\0*",
    ".DS_Store": b"",
    "Thumbs.db": b"",
    "._a.jpg": b"",
    "__MACOSX/a.jpg": b"",
    ".thumbnails/a.jpg": JPEG,
}
IMAGES = list(TREE)[:5]


def make(path, files):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files:
                archive.writestr(name, content)
    elif path.suffix:
        with tarfile.open(
            path, "w" if path.suffix == ".tar" else f"w:{path.suffix[1:]}"
        ) as archive:
            for name, content in files:
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    else:
        for name, content in files:
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(content)
    return path


def names(*paths):
    return [source.name for source in walk(paths)]


@pytest.mark.parametrize("name", ["folder", "a.zip", "a.tar", "a.tar.gz", "a.tar.xz"])
def test_folders_and_archives_give_the_same_images(tmp_path, name):
    others = []
    sources = list(walk([make(tmp_path / name, TREE.items())], others.append))
    assert [(s.name, s.read()) for s in sources] == [(name, TREE[name]) for name in IMAGES]
    assert others == ["notes.txt", "raw.NEF"]


def test_names_keep_the_folders_that_tell_them_apart(tmp_path):
    one, two = (make(tmp_path / name, [("x.jpg", JPEG)]) for name in ("one", "two"))
    packed = make(tmp_path / "three.zip", [("x.jpg", JPEG)])
    assert names(one / "x.jpg") == names(one) == ["x.jpg"]
    assert names(one, two / "x.jpg", packed) == ["one/x.jpg", "two/x.jpg", "three.zip/x.jpg"]
    assert (count([one, two]), count([one, packed])) == (2, None)


def test_an_image_comes_once(tmp_path):
    make(tmp_path / "f", TREE.items())
    (tmp_path / "f/b/loop").symlink_to(tmp_path / "f")
    os.mkfifo(tmp_path / "f/pipe.jpg")
    paths = [tmp_path / name for name in ("f", "f/b", "f/a.jpg", "f/b/../a.jpg")]
    assert sorted(names(*paths)) == IMAGES


def test_a_missing_file_fails_alone(tmp_path):
    make(tmp_path / "f", [("a.jpg", JPEG)])
    missing, found = walk([tmp_path / "f/gone.jpg", tmp_path / "f/a.jpg"])
    assert found.read() == JPEG
    with pytest.raises(ImageError, match="No such file"):
        missing.read()
    with pytest.raises(RimlineError, match="no such file or folder"):
        walk([tmp_path / "typo"])


def test_names_that_are_not_utf8_become_text(tmp_path):
    make(tmp_path / "f", [(os.fsdecode(b"caf\xe9.jpg"), JPEG)])
    assert names(tmp_path / "f") == ["caf\\xe9.jpg"]


def test_member_names_stay_inside_and_distinct(tmp_path):
    stored = ["../../x.jpg", "/x.jpg", "./x.jpg"]
    archive = make(tmp_path / "a.tar", [(name, JPEG) for name in stored])
    assert names(archive) == ["x.jpg", "x (2).jpg", "x (3).jpg"]


@pytest.mark.parametrize("length", [3072, 3200, 4000])
def test_a_truncated_archive_says_so_and_keeps_what_came_before(tmp_path, length):
    archive = make(tmp_path / "a.tar", [("1.jpg", JPEG), ("2.jpg", JPEG)])
    archive.write_bytes(archive.read_bytes()[:length])
    first, *_, last = walk([archive])
    assert first.read() == JPEG
    assert last.name == "a.tar"
    assert "truncated" in last.failure


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
def test_expansion_is_limited(tmp_path, monkeypatch, name):
    monkeypatch.setattr(archives, "FREE_BYTES", 2**20)
    (source,) = walk([make(tmp_path / name, [("x.bmp", bytes(2**22))])])
    assert "expands past its limit" in source.failure


def test_a_locked_member_fails_alone(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        for name in ("locked.jpg", "open.jpg"):
            archive.writestr(name, JPEG)
        archive.getinfo("locked.jpg").flag_bits |= 1
    locked, plain = walk([path])
    assert "it has a password" in locked.failure
    assert plain.read() == JPEG


def test_names_from_japanese_windows_keep_their_folders(tmp_path):
    stored, entry = "表.jpg".encode("shift_jis"), zipfile.ZipInfo("b/XX.jpg")
    text = "b/表.jpg".encode()
    entry.extra = struct.pack("<HHBL", 0x7075, 5 + len(text), 1, zlib.crc32(b"b/" + stored)) + text
    path = make(tmp_path / "a.zip", [("a/XX.jpg", JPEG), (entry, JPEG)])
    path.write_bytes(path.read_bytes().replace(b"XX.jpg", stored))
    spelled = "\\x95\\.jpg"
    assert names(path) == [
        f"a/{spelled}",
        "b/表.jpg" if sys.version_info >= (3, 12) else f"b/{spelled}",
    ]


def test_a_backslash_after_a_western_accent_separates_folders(tmp_path):
    path = make(tmp_path / "a.zip", [("cafXX\\1.jpg", JPEG), ("cafXX\\._1.jpg", b"")])
    path.write_bytes(path.read_bytes().replace(b"XX", "fé".encode("cp850")))
    assert names(path) == ["caff\\x82/1.jpg"]


def test_an_oversized_member_fails_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_FILE_BYTES", len(JPEG))
    large, small = walk([make(tmp_path / "a.zip", [("1.jpg", JPEG * 2), ("2.jpg", JPEG)])])
    assert "over the limit" in large.failure
    assert small.read() == JPEG
