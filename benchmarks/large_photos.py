"""How closely each size follows an edge, on enlarged ECSSD photos whose object's edge stays sharp.

python -m benchmarks.large_photos [DATA]
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import binary_erosion, distance_transform_edt

import rimline
from benchmarks.peer import table
from benchmarks.pictures import Picture, beside_peer, single_objects
from rimline.arrays import Array
from rimline.contour import Result
from rimline.evaluation.scores import WORST, outline_f, score_contour
from rimline.evaluation.truth import Truth

SIZES = (256, 512, 1024, 2048)
ZOOM = 4
GRAIN = 4
TOLERANCE = 0.001
"""Of the diagonal: about 2 pixels."""


def enlarged(picture: Picture, rng: np.random.Generator) -> Picture:
    """The object and its background are enlarged apart, and joined along the enlarged mask."""

    def larger(plane: Array) -> Array:
        return cv2.resize(plane.astype(np.float32), None, None, ZOOM, ZOOM, cv2.INTER_CUBIC)

    def spread(side: Array) -> Array:
        """One side's colours, carried over the edge's mixed pixels and beyond."""
        pure = binary_erosion(side, np.ones((3, 3), bool), border_value=1)
        nearest = distance_transform_edt(~pure, return_distances=False, return_indices=True)
        return larger(picture.pixels[tuple(np.asarray(nearest))])

    (small,) = picture.masks
    mask = cv2.GaussianBlur(larger(small), (0, 0), ZOOM / 2) > 0.5
    cover = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 1)
    pixels = cv2.blendLinear(spread(small), spread(~small), cover, 1 - cover)
    return Picture(rng.normal(pixels, GRAIN).clip(0, 255).astype(np.uint8), [mask])


def first_contour(result: Result, truth: Truth) -> tuple[float, float]:
    """Its error and its outline F."""
    if not result.contours:
        return WORST, 0
    points = result.contours[0].points
    return score_contour(points, truth).error, outline_f(points, truth.objects[0], TOLERANCE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared"))
    data, rng, scores = parser.parse_args().data, np.random.default_rng(0), []
    pictures = [enlarged(picture, rng) for picture in single_objects(data)]
    for file, truth, peer in beside_peer(pictures, data):
        results = [peer, *(rimline.extract(file, size=size) for size in SIZES)]
        scores.append([first_contour(result, truth) for result in results])
    means = zip(("Error", "F"), np.mean(scores, axis=0).T, strict=True)
    body = [[name, *(f"{mean:.3f}" for mean in row)] for name, row in means]
    print(table(["", "U²-Netp", *(f"Size {size}" for size in SIZES)], body))


if __name__ == "__main__":
    main()
