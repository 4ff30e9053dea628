"""Ground truth in the forms that users keep it in."""

import io
import json
from contextlib import suppress

import cv2
import numpy as np
import pytest
import skimage.data
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pycocotools import mask as coco_mask
from scipy.io import savemat

from rimline.evaluation.truth import Truth, TruthError
from rimline.evaluation.truth_files import match_truth, read_truth

LABELS = np.zeros((80, 120), np.uint8)
LABELS[16:64, 16:50], LABELS[16:64, 50:100] = 1, 2
BOTH = LABELS > 0
WHITE = BOTH * np.uint8(255)
BAND = cv2.dilate(WHITE, np.ones((7, 7))) > WHITE
COLOURS = np.array([(0, 0, 0), (128, 0, 0), (0, 128, 0), *[(224, 224, 192)] * 253], np.uint8)
VIRIDIS = [(68, 1, 84), (33, 145, 140), (253, 231, 36)]


def stored(pixels, kind="PNG", palette=None):
    image, file = Image.fromarray(pixels), io.BytesIO()
    if palette is not None:
        image.putpalette(np.array(palette, np.uint8).tobytes())
    image.save(file, kind)
    return file.getvalue()


BINARY = {
    "1-bit": stored(BOTH),
    "0/1": stored(BOTH.astype(np.uint8)),
    "0/255": stored(WHITE),
    "16-bit": stored(WHITE * np.uint16(257)),
    "rgb": stored(np.dstack([WHITE] * 3)),
    "red": stored(np.dstack([WHITE, 0 * WHITE, 0 * WHITE])),
    "soft red": stored(np.dstack([cv2.blur(WHITE, (3, 3)), 0 * WHITE, 0 * WHITE])),
    "soft": stored(cv2.GaussianBlur(WHITE, (0, 0), 1)),
    "very soft": stored(cv2.GaussianBlur(WHITE, (0, 0), 3)),
    "soft float": stored(cv2.blur(BOTH.astype(np.float32), (3, 3)), "TIFF"),
    "jpeg": stored(WHITE, "JPEG"),
    "off-black": stored(np.where(BOTH, 250, 3).astype(np.uint8)),
    "alpha": stored(np.dstack([255 - WHITE] * 3 + [WHITE])),
    "palette": stored(BOTH.astype(np.uint8), palette=COLOURS),
    "white first": stored((~BOTH).astype(np.uint8), palette=[(255, 255, 255), (0, 0, 0)]),
    "lighter first": stored((~BOTH).astype(np.uint8), palette=VIRIDIS[::-2]),
    "red on white": stored(BOTH.astype(np.uint8), palette=[(255, 255, 255), (200, 0, 0)]),
    "void": stored(np.where(BAND, 255, BOTH).astype(np.uint8)),
}
INSTANCES = {
    "1, 2": stored(LABELS),
    "127, 254": stored(LABELS * np.uint8(127)),
    "100, 255": stored(np.array([0, 100, 255], np.uint8)[LABELS]),
    "16-bit": stored(np.array([0, 26001, 26002], np.uint16)[LABELS]),
    "palette": stored(LABELS, palette=COLOURS),
    "lightest first": stored(2 - LABELS, palette=VIRIDIS[::-1]),
    "voc": stored(np.where(BAND, 255, LABELS), palette=COLOURS),
    "colours": stored(COLOURS[LABELS]),
    "colours on white": stored(np.where(BOTH[..., None], COLOURS[LABELS], 255)),
}


@pytest.mark.parametrize("kind", BINARY)
def test_binary_masks(kind):
    (mask,) = read_truth(BINARY[kind]).masks()
    assert (mask != BOTH).sum() <= (40 if "soft" in kind else 0)


@pytest.mark.parametrize("kind", INSTANCES)
def test_touching_instances_stay_apart(kind):
    masks = sorted(read_truth(INSTANCES[kind]).masks(), key=np.sum)
    assert np.array_equal(masks, [LABELS == 1, LABELS == 2])


@pytest.mark.parametrize(
    ("ground", "saving", "corner"),
    [((255, 255, 255), {}, 20), ((0, 0, 200), {"transparency": 0}, 20), ((0, 0, 200), {}, 70)],
)
def test_a_dark_close_up_is_not_taken_for_the_background(ground, saving, corner):
    indices, file = np.ones((80, 120), np.uint8), io.BytesIO()
    indices[:corner, :corner] = 0
    image = Image.fromarray(indices)
    image.putpalette([*ground, 128, 0, 0])
    image.save(file, "PNG", **saving)
    assert np.array_equal(read_truth(file.getvalue()).masks(), [indices > 0])


@pytest.mark.parametrize("value", [1, 2, 3, 10, 100])
def test_a_dim_jpeg_mask_is_not_lost_in_its_ringing(value):
    horse = ~skimage.data.horse()
    (mask,) = read_truth(stored(horse * np.uint8(value), "JPEG")).masks()
    assert (mask != horse).sum() < 0.15 * horse.sum()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "GIF"])
@pytest.mark.parametrize("name", ["chelsea", "astronaut", "coins"])
def test_a_photo_is_not_taken_for_a_mask(name, kind):
    with pytest.raises(TruthError, match=r"a\.jpg: this looks like a photo"):
        read_truth(stored(getattr(skimage.data, name)(), kind), "a.jpg")


def test_holes_are_filled_and_specks_dropped():
    pixels = WHITE.copy()
    pixels[30:40, 30:40], pixels[70:73, 110:113] = 0, 255
    assert np.array_equal(read_truth(stored(pixels)).masks(), [BOTH])


@pytest.mark.parametrize(
    ("content", "cause"),
    [(stored(0 * WHITE), "empty"), (b"text", "not an image"), (b"MATLAB", "BSDS")],
)
def test_a_bad_mask_is_named(content, cause):
    with pytest.raises(TruthError, match=rf"a\.png: .*{cause}"):
        read_truth(content, "a.png")


def test_a_wrong_size_is_named():
    with pytest.raises(TruthError, match=r"a\.png: .* 120×80 but the image is 80×120, .*EXIF"):
        read_truth(BINARY["0/1"], "a.png").check_size(80, 120)


def test_bsds_boundaries(tmp_path):
    cells = np.array([[{"Boundaries": BAND}, {"Boundaries": BOTH}]], object)
    savemat(tmp_path / "a.mat", {"groundTruth": cells})
    truth = match_truth(tmp_path, ["a.jpg"]).loaders["a.jpg"]()
    assert np.array_equal(Truth.from_bytes(truth.to_bytes()).boundary_masks(), [BAND, BOTH])


def coco_truth(folder, segmentation, **image):
    document = {
        "images": [{"id": 7, "file_name": "dir\\a.JPG", "width": 120, "height": 80, **image}],
        "annotations": [{"id": 3, "image_id": "7", "segmentation": segmentation}],
    }
    (folder / "t.json").write_text(json.dumps(document), "utf-8-sig")
    return match_truth(folder / "t.json", ["a.jpg"]).loaders["a.jpg"]()


def test_coco_polygons_and_run_lengths(tmp_path):
    disc = cv2.ellipse(0 * WHITE, (60, 40), (50, 25), 20, 0, 360, 1, -1)
    packed = coco_mask.encode(np.asfortranarray(disc))["counts"].decode()
    changes = np.flatnonzero(np.diff(disc.T.ravel())) + 1
    for counts in (packed, np.diff([0, *changes, disc.size]).tolist()):
        assert np.array_equal(
            coco_truth(tmp_path, {"size": [80, 120], "counts": counts}).masks(), [disc]
        )
    polygon = [16, 16, 100, 16, 100, 64, 16, 64]
    assert np.array_equal(coco_truth(tmp_path, [polygon], width="120").masks(), [BOTH])


@pytest.mark.parametrize(
    ("segmentation", "cause"),
    [
        ([], "no segmentation"),
        ([[0.1, 0.1, 0.4, 0.1, 0.4, 0.4]], "must be in pixels"),
        ([[1, 1, 50, 1, 50]], "x, y"),
        ({"size": [120, 80], "counts": [9600]}, "size"),
        ({"size": [80, 120], "counts": [5, 5]}, "add up to 10"),
        ({"size": [80, 120], "counts": "~~"}, "damaged"),
    ],
)
def test_a_bad_coco_annotation_is_named(tmp_path, segmentation, cause):
    with pytest.raises(TruthError, match=rf"t\.json .*annotation 3: .*{cause}"):
        coco_truth(tmp_path, segmentation)


def matched(folder, masks, images, **choices):
    for name in masks:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(BINARY["0/1"])
    matching = match_truth(folder, images, **choices)
    sources = {name: load().source for name, load in matching.loaders.items()}
    return {name: source.removeprefix(f"{folder}/") for name, source in sources.items()}, matching


def test_matching_goes_by_stem_then_by_folder(tmp_path):
    pairs = {
        "set/a/x.jpg": "a/x.png",
        "set/b/x.jpg": "b/x.png",
        "Caf\u00e9.v2.JPG": "cafe\u0301.v2.png",
        "y.jpg": "y.png",
        "y.tif": "y.tif.png",
    }
    found, matching = matched(tmp_path, [*pairs.values(), "spare.png"], [*pairs, "alone.jpg"])
    assert found == pairs
    assert matching.unmatched == [
        f"alone.jpg: no ground truth in {tmp_path}",
        f"{tmp_path}/spare.png: matches no image",
    ]


def test_case_decides_between_stems_that_differ_in_nothing_else(tmp_path):
    pairs = {"Sub/x.jpg": "Sub/x.png", "sub/x.jpg": "sub/x.png", "Y.jpg": "Y.png", "y.jpg": "y.png"}
    assert matched(tmp_path, pairs.values(), pairs)[0] == pairs


@pytest.mark.parametrize("form", ["cells", "struct", "structs"])
def test_bsds_files_as_matlab_and_scipy_save_them(form):
    lines = np.eye(4, 6, dtype=np.uint8)
    one, file = {"Boundaries": lines, "Segmentation": lines + 1}, io.BytesIO()
    forms = {"cells": [one] * 2, "struct": one}
    forms["structs"] = np.array([(lines,)] * 2, [("Boundaries", object)])
    savemat(file, {"groundTruth": forms[form]})
    masks = read_truth(file.getvalue()).boundary_masks()
    assert np.array_equal(masks, [lines] * (1 if form == "struct" else 2))


def test_matlab_s_hdf5_format_is_named():
    with pytest.raises(TruthError, match="save with -v7"):
        read_truth(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM".ljust(400, b"\0"))


def test_a_map_is_named_after_the_photo_as_its_mask_is(tmp_path):
    pairs = {
        "a.png": "a.jpg.png",
        "a.png.png": "a.png.png",
        "b.jpg.png": "b.jpg.jpg.png",
        "c.v2.tif": "c.v2.png",
    }
    found, matching = matched(
        tmp_path, [*pairs.values(), "d.jpg.png"], [*pairs, "d.tif.png"], maps=True
    )
    assert (found, len(matching.unmatched)) == (pairs, 2)


def test_an_ambiguous_match_is_not_guessed(tmp_path):
    masks, images = ["x.png", "y.png", "y.bmp", "z.png"], ["a/x.jpg", "b/x.jpg", "y.jpg", "z.jpg"]
    found, matching = matched(tmp_path, masks, images)
    assert found == {"z.jpg": "z.png"}
    assert "x.png: ambiguous ground truth for a/x.jpg, b/x.jpg" in matching.ambiguous[0]
    assert "y.bmp" in matching.ambiguous[1]


@pytest.mark.parametrize("below", ["", "left/"])
def test_a_numbered_frame_does_not_take_another_folder_s_mask(tmp_path, below):
    def paths(suffix, *stems):
        return [stem.replace("/", f"/{below}") + suffix for stem in stems]

    masks = paths(".png", "cats/0", "dogs/0", "dogs/1")
    images = paths(".jpg", "cats/0", "dogs/0", "cats/1")
    found, matching = matched(tmp_path, masks, images)
    assert found == dict(zip(images[:2], masks, strict=False))
    assert f"{masks[2]}: ambiguous ground truth for {images[2]}" in matching.ambiguous[0]


def test_a_moved_photo_keeps_its_mask_where_stems_are_unique(tmp_path):
    pairs = {"train/a.jpg": "train/a.png", "val/b.jpg": "val/b.png", "val/c.jpg": "train/c.png"}
    found, matching = matched(tmp_path, pairs.values(), pairs)
    assert found == pairs
    assert matching.unmatched == [f"val/c.jpg: takes {tmp_path}/train/c.png, from another folder"]


def test_truth_that_matches_nothing_is_an_error(tmp_path):
    with pytest.raises(TruthError, match=r"matches no image: .*x_mask\.png .* x\.jpg"):
        matched(tmp_path, ["x_mask.png"], ["x.jpg"])


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 200), st.binary(max_size=3))
def test_stored_truth_is_read_whole_or_refused(place, junk):
    content = read_truth(INSTANCES["1, 2"]).to_bytes()
    assert np.array_equal(Truth.from_bytes(content).masks(), [LABELS == 1, LABELS == 2])
    with suppress(TruthError):
        truth = Truth.from_bytes(content[:place] + junk + content[place + 1 :])
        assert all(mask.shape == (truth.height, truth.width) for mask in truth.masks())
