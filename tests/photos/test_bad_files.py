"""A bad file gives an `ImageError` that names the cause, and never any other error."""

import io
import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from rimline.errors import ImageError
from rimline.photos import read_header, read_photo

KINDS = ["JPEG", "PNG", "GIF", "BMP", "PPM", "TIFF", "WEBP", "AVIF", "float"]
NOISE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)


def stored(kind):
    file = io.BytesIO()
    if kind == "float":
        tifffile.imwrite(file, NOISE / np.float32(255), photometric="rgb")
    else:
        Image.fromarray(NOISE).save(file, kind)
    return file.getvalue()


FILES = {kind: stored(kind) for kind in KINDS}


@pytest.mark.parametrize("kind", KINDS)
def test_a_truncated_file_is_refused(kind):
    with pytest.raises(ImageError, match="damaged"):
        read_photo(FILES[kind][: len(FILES[kind]) * 2 // 3])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "empty"),
        (b"<html>404</html>", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not an image"),
        ("no/such/file.jpg", "No such file"),
        (".", "directory"),
        (np.zeros((0, 4)), "no pixels"),
        (np.zeros((3, 40, 40)), r"\(3, 40, 40\)"),
    ],
)
def test_the_cause_is_named(source, cause):
    with pytest.raises(ImageError, match=cause):
        read_photo(source)


def test_a_closed_image_is_not_called_damaged(tmp_path):
    (tmp_path / "a.png").write_bytes(FILES["PNG"])
    with Image.open(tmp_path / "a.png") as unread, Image.open(tmp_path / "a.png") as read:
        read.load()
    assert read_photo(read).width == 64
    read.close()
    for image in (unread, read):
        with pytest.raises(ImageError, match="is closed"):
            read_photo(image)


@pytest.mark.parametrize("side", [12_000, 60_000])
@pytest.mark.parametrize("read", [read_header, read_photo])
def test_too_many_pixels_are_refused_from_the_header(side, read):
    header = b"IHDR" + struct.pack(">II", side, side) + FILES["PNG"][24:29]
    content = FILES["PNG"][:12] + header + struct.pack(">I", zlib.crc32(header)) + FILES["PNG"][33:]
    with pytest.raises(ImageError, match="limit of 128 megapixels"):
        read(content)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.sampled_from(KINDS), st.lists(st.tuples(st.integers(0, 300), st.integers(0, 255))))
def test_damage_gives_a_photo_or_an_image_error(kind, changes):
    content = bytearray(FILES[kind])
    for place, value in changes[:3]:
        content[place] = value
    with suppress(ImageError):
        pixels = read_photo(content, 32).pixels
        assert (pixels.dtype, pixels.shape[2]) == (np.uint8, 3)
        assert max(pixels.shape) <= 32
