"""Boundary maps held against people's: Ren and Malik's Fig. 12, and the BSDS F-measure."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks.figures import panels, save
from benchmarks.peer import table
from rimline.arrays import Array, Bytes, Floats
from rimline.boundary_maps import boundaries, thin_map
from rimline.detectors.completion import complete
from rimline.detectors.measurement import energies_of
from rimline.detectors.oriented import axes
from rimline.detectors.pb import lab_planes
from rimline.fitting.boundary_examples import Example
from rimline.model import load_model
from rimline.photos import read_photo

TOLERANCES = (2, 6)
FALSE_RATES = (0.2, 0.3, 0.4, 0.5)
LEVELS = 256
CANNY_SIGMA = 2
# These spread a map's values over the scorer's thresholds, and change no order.
LOCAL_GAIN, ENERGY_GAIN = 4, 4


def _thin(energy: Floats) -> Bytes:
    return thin_map(energy / (1 + energy), *energy.shape[::-1]).to_uint8()


def _grey(pixels: Bytes) -> Array:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def _canny(pixels: Bytes) -> Bytes:
    """Each edge with the highest threshold that keeps it. The lower threshold is 0.4 of that."""
    blurred = cv2.GaussianBlur(_grey(pixels).astype(np.float32), (0, 0), CANNY_SIGMA)
    dx, dy = ((16 * cv2.Sobel(blurred, -1, i, 1 - i)).astype(np.int16) for i in (1, 0))
    levels = np.zeros(blurred.shape, np.uint8)
    for level in range(8, LEVELS, 8):
        levels[cv2.Canny(dx, dy, 0.4 * 16 * level, 16 * level, L2gradient=True) > 0] = level
    return levels


MAPS: dict[str, Callable[[Bytes], Bytes]] = {
    "learned": lambda p: boundaries(p).to_uint8(),
    "pb": lambda p: boundaries(p, cues="pb").to_uint8(),
    "completion": lambda p: boundaries(p, cues="completion").to_uint8(),
    "completion-grey": lambda p: boundaries(_grey(p), cues="completion").to_uint8(),
    "local": lambda p: _thin(LOCAL_GAIN * complete(p, load_model())[0].local),
    "orientation-energy": lambda p: _thin(
        ENERGY_GAIN * np.sqrt(energies_of(lab_planes(p)[:1])[0].max(axis=0))
    ),
    "canny": _canny,
}
SCORED = ("learned", "pb", "completion", "completion-grey", "local")
PLOTTED = ("completion", "completion-grey", "orientation-energy", "canny")


def f_measures(data: Path, names: Sequence[str]) -> str:
    """By the independent scorer, which takes minutes for each kind of map."""
    folder, rows = data / "data/bsds/val", []
    for name in names:
        with tempfile.TemporaryDirectory() as maps:
            for file in (folder / "images").iterdir():
                cv2.imwrite(f"{maps}/{file.stem}.png", MAPS[name](read_photo(file).pixels))
            scorer = [sys.executable, str(data / "bench/score_boundaries.py")]
            scores = json.loads(subprocess.check_output([*scorer, maps, folder / "groundTruth"]))
        rows.append([name, f"{scores['ods']:.3f}", f"{scores['ois']:.3f}"])
    return table(["Map", "ODS", "OIS"], rows)


def hit_rates(examples: Sequence[Example]) -> str:
    """Fig. 12."""
    figure, plots = panels(*((f"Tolerance {n}", "False rate", "Hit rate") for n in TOLERANCES))
    rows = []
    for name in PLOTTED:
        maps = [MAPS[name](example.pixels) for example in examples]
        for plot, tolerance in zip(plots, TOLERANCES, strict=True):
            counts = np.sum(
                [_counts(*pair, tolerance) for pair in zip(maps, examples, strict=True)], 0
            )
            hits, false, labelled = counts[:, ::-1].cumsum(axis=1)
            shown = (labelled > 100 * len(examples)) & (np.arange(LEVELS) < LEVELS - 1)
            rates = false[shown] / labelled[shown], hits[shown] / hits[-1]
            plot.plot(*rates, label=name)
            plot.set(xlim=(0, 0.8), ylim=(0, 1))
            reached = (rates[1].max(initial=0, where=rates[0] <= rate) for rate in FALSE_RATES)
            rows.append([str(tolerance), name, *(f"{hit:.2f}" for hit in reached)])
    save(figure, "completion-hit-rates")
    rows.sort(key=lambda row: row[0])
    return table(["Tolerance", "Hit rate at a false rate of", *map(str, FALSE_RATES)], rows)


def _counts(strength: Bytes, example: Example, tolerance: int) -> Array:
    """By strength: true pixels whose best label nearby has it, false labels, and all labels."""
    disc = (np.hypot(*axes(tolerance, 0)) <= tolerance).astype(np.uint8)
    marks = np.array(list(example.marks(strength.shape)))
    nearby = np.broadcast_to(cv2.dilate(strength, disc), marks.shape)[marks > 0]
    false = strength[cv2.dilate(marks.max(axis=0), disc) == 0]
    return np.array([np.bincount(v.ravel(), minlength=LEVELS) for v in (nearby, false, strength)])
