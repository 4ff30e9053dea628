"""Collect what the snapping network learns from: strips along the search's own contours.

python -m training.strips DATA FOLDER
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from rimline import pipeline
from rimline.arrays import Array, Bytes, Floats
from rimline.curves import Curves
from rimline.evaluation.regions import Region
from rimline.evaluation.scores import score_contour
from rimline.evaluation.truth import Truth
from rimline.model import load_model
from rimline.options import Options
from rimline.photos import Photo
from rimline.snapping._rings import subdivide
from rimline.snapping.strips import SPACING, crossings, on_frame, sampled, strip
from training.samples import DUTS, STRIPS, filled_mask, held_out, read

PICTURES = 4000
WORST_ERROR = 0.3
"""A contour further from its object than this teaches nothing about that object's edge."""
ASTRAY = 0.8
"""Pixels by which a second contour is moved, so that larger shifts are learned too."""
SOUGHT = np.arange(-4, 4.1, 0.5, dtype=np.float32)


def true_shifts(mask: Bytes, points: Floats, normals: Floats) -> Floats:
    """How far outward the nearest way out of the mask lies. NaN where there is none close by."""
    inside = sampled(mask, *crossings(points, normals, SOUGHT), mask.shape) - np.float32(127.5)
    before, after = inside[:, :-1], inside[:, 1:]
    fall = np.where((before > 0) & (after < 0), before - after, np.nan)
    exits = SOUGHT[:-1] + np.diff(SOUGHT) * before / fall
    nearest = np.nan_to_num(abs(exits), nan=np.inf).argmin(axis=1)
    shifts: Floats = exits[np.arange(len(exits)), nearest]
    shifts[on_frame(points, mask.shape)] = np.nan
    return shifts


def examples(pixels: Bytes, mask: Bytes, rng: np.random.Generator) -> Iterator[dict[str, Array]]:
    """The strips along a picture's closest contour and along another close one."""
    options, model = Options(), load_model(None)
    height, width = mask.shape
    photo = Photo(pixels, width, height)
    *_, (graph, found) = pipeline.stages(photo, options, model, snapping=False)
    count, labels = cv2.connectedComponents(mask)
    truth = Truth("", width, height, [Region.of(labels == part) for part in range(1, count)])
    errors = np.array([score_contour(contour.points, truth).error for contour in found])
    close = [index for index in errors.argsort() if errors[index] < WORST_ERROR]
    chosen = (*close[:1], *rng.permutation(close[1:])[:1])
    for index, astray in zip(chosen, (0, ASTRAY), strict=False):
        points, _, normals = subdivide(*Curves.of([found[index].points]), SPACING)
        points += normals * np.float32(rng.normal(0, astray))
        # A pixel's shift costs a small or slender object more of its area.
        weight = (len(points) / max(cv2.contourArea(points), 200)) ** 0.5
        yield {
            **strip(pixels, graph.scene.maps, points, normals),
            "shifts": true_shifts(mask, points, normals),
            "weights": np.full(len(points), weight, np.float32),
        }


def collect(data: Path) -> dict[str, Array]:
    """All the strips end to end.

    The cue network knows these pictures too well, so every second one is put on its side.
    """
    rng = np.random.default_rng(0)
    files = [file for file in sorted((data / DUTS / "images").iterdir()) if not held_out(file)]
    found: list[dict[str, Array]] = []
    for count, index in enumerate(rng.permutation(len(files))[:PICTURES]):
        planes = read(files[index], cv2.IMREAD_COLOR_RGB), filled_mask(files[index])
        pixels, mask = (plane.swapaxes(0, count % 2).copy() for plane in planes)
        found += examples(pixels, mask, rng)
        if count % 500 == 0:
            print(f"picture {count} of {PICTURES}", flush=True)
    return {name: np.concatenate([each[name] for each in found]) for name in found[0]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    np.savez(arguments.folder / STRIPS, allow_pickle=False, **collect(arguments.data))
