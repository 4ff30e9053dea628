"""Region error and outline accuracy on the three test sets: the default, its ablations, the peer.

python -m benchmarks.accuracy [DATA] [--only NAME...]
"""

import argparse
import filecmp
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from scipy.stats import spearmanr

from benchmarks.peer import independent_score, run_peer, table
from rimline import pipeline
from rimline.contour import Contour, Result
from rimline.curves import scale_points
from rimline.detectors.network import FIGURE
from rimline.detectors.object_maps import SOURCE_SIZE, object_maps
from rimline.evaluation.scores import best_errors, outline_f, score_result
from rimline.evaluation.truth_files import read_truth
from rimline.exports.jsonl import lines, read_results
from rimline.model import load_model
from rimline.options import Options
from rimline.photos import read_photo
from rimline.polygons import finished

SETS = ("berkeley-test", "ecssd-test", "duts-test")
PEER, TRACED, DEFAULT, PAPER = "U²-Netp, traced", "Our network, traced", "Default", "Paper, MS"
UNSNAPPED = "No snapping"
VARIANTS = {
    DEFAULT: "",
    "Single scale": "--method ss",
    "No learned ranking": "--ranking geometric-mean",
    "Pb cues": "--cues pb",
    "Completion cues": "--cues completion",
    "Size 128": "--size 128",
    "Size 512": "--size 512",
    "Size 1024": "--size 1024",
    PAPER: "--preset paper",
    "Paper, SS": "--preset paper --method ss",
}
CHECKED = (DEFAULT, PAPER, "Pb cues")
"""Scored by the independent scorer as well, which is slow."""
THRESHOLDS = (0.5, 0.1, 0.9, 0.02, 0.98, 0.3, 0.7, 0.005, 0.995)
BANDS = (0, 0.6, 0.7, 0.8, 0.9, 1)


def rimline(*arguments: str | Path, home: Path | None = None) -> None:
    environment = {**os.environ, "RIMLINE_HOME": str(home)} if home else None
    command = [sys.executable, "-m", "rimline_services.cli", *arguments]
    subprocess.run(command, check=True, env=environment)


def traced(images: Path) -> Iterator[Result]:
    """The figure map cut at the peer's thresholds: the three largest parts at each."""
    for file in sorted(images.iterdir()):
        photo = read_photo(file, SOURCE_SIZE)
        figure = object_maps(photo.pixels, (photo.height, photo.width))[FIGURE]
        masks: list[np.ndarray] = []
        chains = []
        for threshold in THRESHOLDS:
            # Traced at twice the size, so that pixel centres lie close to the mask's edge.
            mask = cv2.resize(figure, None, fx=2, fy=2) > threshold * figure.max()
            rings, _ = cv2.findContours(
                mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
            )
            for ring in sorted(rings, key=cv2.contourArea, reverse=True)[:3]:
                region = cv2.fillPoly(np.zeros(figure.shape, np.uint8), [ring // 2], (1,))
                unlike = all((region & m).sum() < 0.95 * (region | m).sum() for m in masks)
                if len(ring) > 3 and unlike:
                    masks.append(region)
                    chains.append(scale_points(ring[:, 0] + 0.5, 0.5, 0.5))
        polygons = finished(chains[:20], (1, 1), (photo.width, photo.height))
        contours = [Contour(points, 0) for points in polygons if points is not None]
        yield Result(file.name, photo.width, photo.height, contours)


def unsnapped(images: Path) -> Iterator[Result]:
    """The default's contours as the search leaves them."""
    options, model = Options(), load_model()
    for file in sorted(images.iterdir()):
        photo = pipeline.load(file, options)
        *_, (_, contours) = pipeline.stages(photo, options, model, snapping=False)
        yield Result(file.name, photo.width, photo.height, contours)


def measure(results: Path, dataset: Path) -> np.ndarray:
    """For each image: first, best-of-5 and best-of-20 error; the first's outline F and score."""
    rows = []
    for result in read_results(results):
        truth = read_truth(dataset / "masks" / f"{Path(result.image).stem}.png")
        scores, first = score_result(result, truth), (0.0, 0.0)
        if scores:
            contour = result.contours[0]
            first = outline_f(contour.points, truth.objects[scores[0].target]), contour.score
        rows.append((*best_errors([score.error for score in scores]), *first))
    return np.array(rows)


def calibration(rows: np.ndarray) -> str:
    errors, scores = rows[:, 0], rows[:, 4]
    bands = np.digitize(scores, BANDS[1:-1])
    body = [
        [
            f"{BANDS[band]} to {BANDS[band + 1]}",
            str((inside := bands == band).sum()),
            f"{scores[inside].mean():.2f}",
            f"{1 - np.minimum(errors[inside], 1).mean():.2f}",
        ]
        for band in np.unique(bands)
    ]
    header = ["Score", "Images", "Mean score", "Mean of 1 − error"]
    return f"{table(header, body)}\nRank correlation: {spearmanr(scores, errors).statistic:.2f}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared"))
    parser.add_argument("--only", nargs="+", default=[PEER, TRACED, UNSNAPPED, *VARIANTS])
    arguments = parser.parse_args()
    data, body, checks, defaults = arguments.data, [], [], []
    with tempfile.TemporaryDirectory() as folder:
        output, queued = Path(folder, "results.jsonl"), Path(folder, "queued.jsonl")
        for name in arguments.only:
            body.append(row := [name])
            for dataset in (data / "data/objects" / stem for stem in SETS):
                images, flags = dataset / "images", VARIANTS.get(name, "").split()
                if name == PEER:
                    run_peer(data, images, output)
                elif outlines := {TRACED: traced, UNSNAPPED: unsnapped}.get(name):
                    output.write_bytes(b"".join(lines(outlines(images))))
                else:
                    rimline("extract", images, "-o", output, *flags)
                means = (rows := measure(output, dataset)).mean(axis=0)
                row += [" / ".join(f"{mean:.3f}" for mean in means[:3]), f"{means[3]:.3f}"]
                defaults += [rows] * (name == DEFAULT)
                if name == DEFAULT or (name in CHECKED and dataset.name == SETS[0]):
                    checks.append(
                        f"{name}, {dataset.name}: {independent_score(data, output, dataset)}"
                    )
                if name in (DEFAULT, PAPER) and dataset.name == SETS[0]:
                    with tempfile.TemporaryDirectory() as home:
                        rimline("run", images, "-o", queued, *flags, home=Path(home))
                    same = filecmp.cmp(output, queued, shallow=False)
                    checks.append(f"{name}: `run` and `extract` {'agree' if same else 'DIFFER'}")
            print(*row, sep=" | ", file=sys.stderr, flush=True)
    print("Error of the first / best of 5 / best of 20, and the first contour's outline F\n")
    print(table(["", *(title for stem in SETS for title in (stem, "F"))], body))
    if defaults:
        print(calibration(np.concatenate(defaults)))
    print(*checks, sep="\n")


if __name__ == "__main__":
    main()
