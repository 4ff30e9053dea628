"""Boundary maps of any depth, read on the scale of their folder."""

import io

import numpy as np
import pytest
from PIL import ExifTags, Image

from rimline.evaluation.map_files import peaks_of, read_map
from rimline.photos.source import Source

STRONG = np.arange(256).reshape(8, 32)
FAINT = STRONG // 20


def saved(numbers, **settings):
    Image.fromarray(numbers).save(file := io.BytesIO(), "TIFF", **settings)
    return file.getvalue()


def read_all(*contents):
    peaks = peaks_of(Source("", content) for content in (*contents, b"broken"))
    return [read_map(content, peaks) for content in contents]


@pytest.mark.parametrize(
    ("kind", "white"),
    [("u1", 255), ("u2", 65535), ("u2", 4200), ("f4", 1), ("f4", 1.02), ("f4", 255.3), ("f4", 17)],
)
def test_a_faint_map_keeps_the_scale_of_the_others(kind, white):
    contents = (saved((each * white / 255).astype(kind)) for each in (STRONG, FAINT))
    assert np.array_equal(read_all(*contents), [STRONG, FAINT])


def test_each_type_of_number_has_its_own_scale():
    lines = STRONG % 2
    maps = FAINT.astype("u1"), lines.astype("u1"), lines > 0, (STRONG / 255).astype("f4")
    assert np.array_equal(read_all(*map(saved, maps)), [FAINT, 255 * lines, 255 * lines, STRONG])


def test_a_map_is_turned_upright():
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    assert np.array_equal(read_all(saved(np.rot90(STRONG * 257).astype("u2"), exif=exif)), [STRONG])
