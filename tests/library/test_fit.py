import tracemalloc

import numpy as np
import pytest
from PIL import Image

import rimline
from rimline.errors import ModelError
from rimline.evaluation.scores import score_contour
from rimline.evaluation.truth_files import read_truth
from rimline.fitting.likelihoods import KNOTS, Tally
from rimline.grouping.cues import Likelihoods
from rimline.model import Model, load_model, model_file, read_arrays
from rimline_services.cli import main


@pytest.fixture
def examples(tmp_path, monkeypatch, drawn):
    """Photos of two objects, in which the user wants only the smaller."""
    monkeypatch.chdir(tmp_path)
    for folder in ("images", "masks"):
        (tmp_path / folder).mkdir()
    for seed in range(8):
        large = (90 + 3 * seed, 120, 60, 80 - 2 * seed, (200, 40, 30))
        small = (240, 80 + 9 * seed, 28, 22 + seed, (20, 60, 140))
        pixels, masks = drawn(large, small, seed=seed)
        Image.fromarray(pixels).save(f"images/{seed}.png")
        Image.fromarray(masks[1]).save(f"masks/{seed}.png")


@pytest.mark.usefixtures("examples")
def test_a_fitted_model_learns_which_object_the_user_wants(tmp_path):
    truth = read_truth(tmp_path / "masks/7.png")
    for folder in ("images", "masks"):
        (tmp_path / folder / "7.png").rename(f"{folder}-7.png")
    assert main(["fit", "images", "--truth", "masks", "-o", "mine.npz"]) == 0
    first = rimline.extract("images-7.png", model=tmp_path / "mine.npz").contours[0]
    assert score_contour(first.points, truth).error < 0.15
    assert first.score > 0.7
    assert load_model(tmp_path / "mine.npz").version != load_model().version


@pytest.mark.usefixtures("examples")
def test_a_bad_example_is_named_and_the_rest_are_used(tmp_path, capfd):
    Image.new("1", (10, 10), 1).save("masks/3.png")
    assert main(["fit", "images", "--truth", "masks", "--preset", "paper", "-o", "a.npz"]) == 1
    assert capfd.readouterr().err.count("3.png: ") == 2
    assert "grouping/pb/prior/log_ratios" in read_arrays(tmp_path / "a.npz")


@pytest.mark.usefixtures("examples")
def test_fitting_replaces_only_a_model(tmp_path, capfd):
    np.savez("data.npz", mine=[1])
    (tmp_path / "masks/0.mat").write_bytes(b"MATLAB")
    (tmp_path / "old.npz").write_bytes(model_file({}))
    fit = ["fit", "images", "--truth", "masks", "--preset", "paper", "-o"]
    for name in ("data.npz", "masks/0.mat"):
        before = (tmp_path / name).read_bytes()
        assert (main([*fit, name]), (tmp_path / name).read_bytes()) == (2, before)
        assert "Rimline did not write it" in capfd.readouterr().err
    (tmp_path / "masks/0.mat").unlink()
    assert main([*fit, "old.npz"]) == 0
    assert read_arrays(tmp_path / "old.npz")


def test_a_model_file_is_read_again_only_once_it_has_changed(tmp_path):
    name = "grouping/pb/prior/log_ratios"
    for change in (1, 2):
        (tmp_path / "new").write_bytes(model_file({name: load_model()[name] + change}))
        path = (tmp_path / "new").replace(tmp_path / "live.npz")
        assert np.array_equal(load_model(path)[name], load_model()[name] + change)
        assert load_model(path) is load_model(path)


@pytest.mark.parametrize("jointly", [False, True])
def test_tables_recover_a_known_posterior(jointly):
    rng, tally = np.random.default_rng(0), Tally()
    cue = rng.random((1, 100_000), np.float32)
    tally.add(cue, rng.random(100_000) < 1 / (1 + np.exp(3 - 4 * cue[0])))
    tables = tally.tables(jointly=jointly)
    fitted = Likelihoods(tables["log_ratios"], float(tables["log_prior_odds"]))
    assert tables["on"].shape == (1, KNOTS)
    at = np.array([[0.2, 0.5, 0.9]], np.float32)
    assert fitted.log_odds(at) == pytest.approx(4 * at[0] - 3, abs=0.15)


@pytest.mark.parametrize(
    "write",
    [
        lambda path: path.write_text("weights"),
        lambda path: np.savez(path, format=2),
        lambda path: np.savez(path, format=1, code=np.array([print], object)),
        lambda path: path.write_bytes(model_file({"ranking/pb/0": np.zeros((2, 2), np.float32)})),
        lambda path: None,
    ],
    ids=["text", "newer", "pickle", "shape", "missing"],
)
def test_a_bad_model_file_is_refused_by_name(tmp_path, write):
    write(path := tmp_path / "model.npz")
    with pytest.raises(ModelError, match=r"model\.npz"):
        load_model(path)


def test_other_code_makes_another_version_of_the_same_numbers(monkeypatch):
    before, arrays = load_model().version, load_model().arrays
    assert Model(arrays).version == before
    monkeypatch.setattr("rimline.model.REVISION", 0)
    assert Model(arrays).version != before


@pytest.mark.parametrize("network", ["NETWORK", "SNAPPER"])
def test_another_network_makes_another_version_without_being_held(network, monkeypatch, tmp_path):
    before, size = load_model().version, 8 * 2**20
    (tmp_path / "other.onnx").write_bytes(bytes(size))
    monkeypatch.setattr(f"rimline.model.{network}", tmp_path / "other.onnx")
    tracemalloc.start()
    try:
        assert Model(load_model().arrays).version != before
        assert tracemalloc.get_traced_memory()[1] < size / 4
    finally:
        tracemalloc.stop()
