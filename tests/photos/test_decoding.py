"""Every ordinary way of storing a picture gives that picture back."""

import io
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image
from skimage import data

from rimline.photos import read_header, read_photo

CLEAN = data.astronaut()[::4, 40:440:4]
GREY = np.asarray(Image.fromarray(CLEAN).convert("L"))
STORED = {  # How a camera held each way stores the upright picture.
    1: lambda a: a,
    2: lambda a: a[:, ::-1],
    3: lambda a: a[::-1, ::-1],
    4: lambda a: a[::-1],
    5: lambda a: a.swapaxes(0, 1),
    6: lambda a: np.rot90(a),
    7: lambda a: a[::-1, ::-1].swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def saved(pixels, kind, mode=None, turn=None, **settings):
    image, file = Image.fromarray(pixels), io.BytesIO()
    if turn:
        settings["exif"] = Image.Exif()
        settings["exif"][ExifTags.Base.Orientation] = turn
    (image.convert(mode, dither=0, palette=1) if mode else image).save(file, kind, **settings)
    return file.getvalue()


def tiff(samples, **settings):
    file = io.BytesIO()
    tifffile.imwrite(file, samples, **settings)
    return file.getvalue()


def by_opencv(suffix, rgb):
    return cv2.imencode(suffix, rgb[..., ::-1])[1].tobytes()


def difference(source, expected):
    return np.abs(read_photo(source).pixels - np.atleast_3d(expected).astype(int)).mean()


@pytest.mark.parametrize(
    ("kind", "mode", "settings", "loss"),
    [
        *((kind, None, {}, 0) for kind in ("PNG", "BMP", "PPM", "TIFF", "JPEG2000")),
        ("PNG", "RGBA", {}, 0),
        ("PNG", "P", {}, 4),
        ("GIF", None, {}, 4),
        ("TIFF", "CMYK", {}, 0),
        ("TIFF", None, {"compression": "tiff_lzw"}, 0),
        ("WEBP", None, {"lossless": True}, 0),
        ("AVIF", None, {"quality": 95}, 4),
        ("JPEG", None, {"quality": 95, "progressive": True}, 4),
        ("JPEG", "CMYK", {"quality": 95}, 4),
    ],
)
def test_formats(kind, mode, settings, loss):
    assert difference(saved(CLEAN, kind, mode, **settings), CLEAN) <= loss


@pytest.mark.parametrize("turn", STORED)
@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP"])
def test_orientations_give_the_same_reduced_pixels(kind, turn):
    settings = {"lossless": True} if kind == "WEBP" else {}
    content = saved(STORED[turn](CLEAN), kind, turn=turn, **settings)
    for source in (content, Image.open(io.BytesIO(content))):
        photo = read_photo(source, 77)
        assert (photo.width, photo.height) == (100, 128)
        assert np.array_equal(photo.pixels, read_photo(CLEAN, 77).pixels)


@pytest.mark.parametrize("turn", STORED)
def test_deep_tiff_and_avif_orientations(turn):
    stored = STORED[turn](CLEAN)
    deep = tiff(stored * np.uint16(257), extratags=[(274, "H", 1, turn)])
    assert difference(deep, CLEAN) == 0
    assert difference(saved(stored, "AVIF", turn=turn, quality=95, speed=10), CLEAN) < 4


@pytest.mark.parametrize("turn", STORED)
@pytest.mark.parametrize("large", [None, 96])
def test_a_reduced_jpeg_covers_exactly_the_whole_field(turn, large):
    # Neither side is a multiple of 8, so the decoder's last blocks overhang by 7 pixels.
    upright = np.zeros((801, 1201, 3), np.uint8)
    upright[600:760, 1000:1160] = 255
    if large:  # Its faster reduction aliases a hard edge, which is not a shift of the field.
        upright = cv2.GaussianBlur(upright, (0, 0), 10)
    content = saved(STORED[turn](upright), "JPEG", turn=turn, quality=95)
    photo = read_photo(content, 96, large=large)
    assert (photo.width, photo.height, photo.pixels.shape) == (1201, 801, (64, 96, 3))
    weights = np.where(photo.pixels[..., 0] > 4, photo.pixels[..., 0], 0)
    y, x = ((np.indices(weights.shape) + 0.5) * weights).sum(axis=(1, 2)) / weights.sum()
    assert (x * 1201 / 96, y * 801 / 64) == pytest.approx((1080, 680), abs=0.7)


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
@pytest.mark.parametrize(("side", "kept"), [(30, 30), (79, 40), (80, 80), (161, 80), (2001, 80)])
def test_only_a_photo_that_reaches_the_large_size_keeps_it(kind, side, kept):
    photo = read_photo(saved(np.zeros((side, 3, 3), np.uint8), kind), 40, large=80)
    assert (photo.height, len(photo.pixels)) == (side, kept)


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
@pytest.mark.parametrize(("side", "kept"), [(36, 36), (72, 72), (180, 180), (300, 200), (900, 200)])
def test_detail_shows_the_same_field_and_changes_no_pixel(kind, side, kept):
    ramps = np.indices((side * 2 // 3, side)) * 200 // side
    upright = np.dstack([*ramps, ramps[0]]).astype(np.uint8)
    content = saved(STORED[6](upright), kind, turn=6)
    plain, detailed = (read_photo(content, 40, large=80, detail=detail) for detail in (0, 200))
    assert plain.detail is None
    assert np.array_equal(detailed.pixels, plain.pixels)
    assert detailed.finest.shape[1] == kept
    expected = cv2.resize(upright, detailed.finest.shape[1::-1], interpolation=cv2.INTER_AREA)
    assert abs(detailed.finest.astype(int) - expected).mean() < 3


@settings(max_examples=60)
@given(width=st.integers(64, 1200), height=st.integers(1, 1200), turn=st.sampled_from([1, 6]))
def test_a_large_jpeg_is_reduced_like_its_lossless_copy(width, height, turn):
    ramps = np.indices((height, width)) * 200 // max(width, height)
    upright = np.dstack([*ramps, ramps[0]]).astype(np.uint8)
    content = saved(STORED[turn](upright), "JPEG", turn=turn, quality=95, subsampling=0)
    ours, exact = (read_photo(source, 32, large=64).pixels for source in (content, upright))
    assert ours.shape == exact.shape
    assert abs(ours.astype(int) - exact).mean() < 2


@pytest.mark.parametrize(
    "store",
    [
        lambda a: by_opencv(".png", a),
        lambda a: by_opencv(".ppm", a),
        lambda a: by_opencv(".tif", a),
        lambda a: tiff(a, byteorder=">"),
        lambda a: tiff(np.moveaxis(a, 2, 0), photometric="rgb", planarconfig="separate"),
        lambda a: tiff(a / np.float32(65535), photometric="rgb", compression="zlib"),
        lambda a: tiff(a / 65535, photometric="rgb", bigtiff=True),
        lambda a: a,
        lambda a: a / 65535,
    ],
)
def test_deep_colour_keeps_its_contrast(store):
    assert difference(store(CLEAN * np.uint16(257)), CLEAN) == 0
    assert difference(store(CLEAN + np.uint16(3000)), CLEAN) == 0
    dull = CLEAN // 4 + 60
    assert difference(store(dull * np.uint16(257)), dull) == 0


@pytest.mark.parametrize(
    "content",
    [
        saved(GREY + np.uint16(291), "PNG"),
        saved(GREY + np.uint16(291), "PPM"),
        saved(GREY + np.uint16(291), "TIFF", compression="tiff_lzw"),
        tiff(GREY.astype(np.int16) - 1000),
        tiff((GREY.astype(np.int16) - 128).astype(np.int8)),
        tiff(GREY * np.float32(1e-6), byteorder=">", compression="zlib"),
        tiff(65000 - GREY.astype(np.uint16), photometric="miniswhite"),
    ],
    ids=range(7),
)
def test_deep_grey_in_a_narrow_range_is_stretched(content):
    assert difference(content, GREY * (255 / GREY.max()) + 0.5) < 0.5


def test_an_interlaced_deep_png_keeps_its_low_bits():
    plain = by_opencv(".png", np.array([[[20, 120, 220]]], np.uint16))
    header = plain[12:28] + b"\1"  # One pixel is laid out the same either way.
    interlaced = plain[:12] + header + zlib.crc32(header).to_bytes(4) + plain[33:]
    assert read_photo(interlaced).pixels.tolist() == [[[20, 120, 220]]]


def test_a_picture_shifted_up_by_eight_bits_keeps_its_tones():
    assert difference(tiff(GREY // 2 * np.uint16(256)), GREY // 2) == 0


def test_hot_and_missing_pixels_do_not_flatten_the_rest():
    samples = GREY + np.float32(500)
    samples[0, :4] = 65535, np.nan, np.inf, -9999
    assert difference(tiff(samples), GREY) < 0.6


@pytest.mark.parametrize("brightness", [1.1, 8, 30])
def test_a_highlight_does_not_darken_a_floating_point_photo(brightness):
    samples, expected = CLEAN / np.float32(255), CLEAN.copy()
    samples[:20, :20], expected[:20, :20] = brightness, 255
    assert difference(tiff(samples, photometric="rgb"), expected) == 0


@pytest.mark.parametrize("white", [20, 255])
@pytest.mark.parametrize("ground", ["counts", "noise", "black"])
def test_an_object_on_a_faint_ground_is_no_highlight(ground, white):
    noise = np.random.default_rng(1).random(GREY.shape)
    samples = {"counts": noise.round(), "noise": noise, "black": noise**40}[ground]
    samples[:16] = np.linspace(0, white, GREY.shape[1])
    assert difference(tiff(samples), samples * (255 / white) + 0.5) < 0.6


@pytest.mark.parametrize(
    ("kind", "blank"),
    [(np.int16, "-9999"), (np.float32, "-9999"), (np.float32, "-3.40282346638529e+38")],
)
def test_a_border_declared_as_no_data_is_black(kind, blank):
    samples, expected = GREY.astype(kind) + 300, GREY * (255 / GREY[40:].max()) + 0.5
    samples[:40], expected[:40] = float(blank), 0
    assert difference(tiff(samples, extratags=[(42113, "s", 0, blank)]), expected) < 0.5


def test_tiffs_that_tifffile_alone_cannot_decode():
    assert difference(saved(GREY * np.uint16(257), "TIFF", compression="zstd"), GREY) == 0
    wide = np.unpackbits((GREY * np.uint16(16)).astype(">u2")[..., None].view(np.uint8), axis=2)
    packed = np.packbits(wide[..., 4:].reshape(len(GREY), -1), axis=1)
    file = io.BytesIO(tiff(packed))
    with tifffile.TiffFile(file) as twelve_bits:
        twelve_bits.pages.first.tags["BitsPerSample"].overwrite(12)
        twelve_bits.pages.first.tags["ImageWidth"].overwrite(GREY.shape[1])
    assert difference(file.getvalue(), GREY) < 1


def test_a_turned_grey_tiff_opened_with_pillow(tmp_path):
    (path := tmp_path / "a.tif").write_bytes(saved(STORED[6](GREY), "TIFF", turn=6))
    with Image.open(path) as image:
        assert difference(image, GREY) == 0


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF", "deep"])
def test_what_lies_under_transparent_pixels_is_not_seen(kind):
    pixels = np.dstack([CLEAN, np.zeros_like(GREY)])
    pixels[30:90, 20:80, 3] = 255
    expected = np.where(pixels[..., 3:], CLEAN, 255)
    if kind == "deep":
        content = tiff(pixels * np.uint16(257), photometric="rgb", extrasamples=["unassalpha"])
    else:
        content = saved(pixels, kind, lossless=True, exact=True)
    assert difference(content, expected) == 0


def test_a_white_cutout_stays_visible():
    pixels = np.full((20, 20, 4), (255, 255, 255, 0), np.uint8)
    pixels[5:15, 5:15, 3] = 255
    assert difference(pixels, pixels[..., 3]) == 0


@pytest.mark.parametrize("kind", ["GIF", "TIFF", "PNG", "WEBP", "MPO"])
def test_the_first_frame_is_used(kind):
    later = [Image.fromarray(255 - CLEAN)]
    assert difference(saved(CLEAN, kind, save_all=True, append_images=later), CLEAN) < 8


def test_content_decides_and_names_do_not(tmp_path):
    path = tmp_path / "猫 и кот.JPG"
    path.write_bytes(saved(CLEAN, "PNG"))
    assert difference(path, CLEAN) == difference(str(path), CLEAN) == 0
    assert read_header(path).media_type == "image/png"


def test_damaged_exif_does_not_cost_the_photo():
    assert difference(saved(CLEAN, "JPEG", exif=b"Exif\0\0II*\0\xff\xff\0\0"), CLEAN) < 8


def test_extreme_shapes_keep_a_pixel():
    assert read_photo(np.zeros((1, 1), bool), 320).pixels.shape == (1, 1, 3)
    assert read_photo(saved(np.zeros((1, 9000), np.uint8), "JPEG"), 320).pixels.shape == (1, 320, 3)


def test_sample_files_agree_with_their_plain_twins(shared):
    files = {p.name: p for p in (shared / "data/formats").rglob("*.*") if "LICENSE" not in p.name}
    photos = {name: read_photo(path, 320) for name, path in files.items()}
    twins = [
        *(("Landscape_1.jpg", f"Landscape_{turn}.jpg", 4) for turn in range(2, 9)),
        *(("hopper.ppm", f"hopper.{kind}", 8) for kind in ("avif", "bmp", "gif", "tif", "webp")),
        ("hopper.ppm", "hopper_orientation_6.webp", 8),
        ("hopper_gray.jpg", "hopper_16bit.pgm", 4),
        ("16bit.cropped.tif", "16bit.cropped.jp2", 0),
        ("16bit.cropped.tif", "16bit.MM.cropped.tif", 0),
        ("tiff_16bit_RGB.tiff", "tiff_tiled_planar_16bit_RGB.tiff", 1),
        ("pil_sample_rgb.jpg", "pil_sample_cmyk.jpg", 12),
        ("tp1n3p08.png", "tbrn2c08.png", 2),
        ("tp1n3p08.png", "tbbn2c16.png", 2),
        ("tbwn0g16.png", "tbbn0g04.png", 5),
        *((name, name.replace("basn", "basi"), 0) for name in files if name.startswith("basn")),
    ]
    for one, other, loss in twins:
        assert difference(photos[one].pixels, photos[other].pixels) <= loss, other
    assert (photos["arrow.heic"].width, photos["arrow.heic"].height) == (3024, 4032)
    assert all(np.ptp(photo.pixels) > 100 for photo in photos.values())
