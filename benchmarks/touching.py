"""How often two objects that touch come out separately, on ECSSD photos with one pasted in.

python -m benchmarks.touching [DATA]
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

import rimline
from benchmarks.peer import table
from benchmarks.pictures import Picture, beside_peer, single_objects
from rimline.contour import Contour
from rimline.evaluation.scores import score_contour
from rimline.evaluation.truth import Truth

FOUND = 0.3
"""The error below which a contour counts as an object's."""
AREAS = (0.4, 1.0)
HIDDEN = (0.02, 0.2)
"""A pasted object's area, and what it covers, as shares of the photo's own object."""
TRIES = 100


def clear_of_frame(picture: Picture) -> bool:
    return bool(picture.masks[0].sum() == picture.masks[0][1:-1, 1:-1].sum())


def pasted(back: Picture, fronts: Sequence[Picture], rng: np.random.Generator) -> Picture | None:
    """One of `fronts` laid over the edge of `back`'s object, if there is room for it."""
    (own,), size = back.masks, back.pixels.shape[1::-1]
    for _ in range(TRIES if fronts else 0):
        pixels, (mask,) = fronts[int(rng.integers(len(fronts)))]
        zoom = np.sqrt(rng.uniform(*AREAS) * own.sum() / mask.sum())
        corner, box = zoom * np.reshape(cv2.boundingRect(mask.astype(np.uint8)), (2, 2))
        move = np.column_stack([zoom * np.eye(2), rng.random(2) * (size - box) - corner])
        cover = cv2.warpAffine(mask.astype(np.float32), move, size)
        front = cover > 0.5
        if (box < size).all() and HIDDEN[0] < front[own].mean() < HIDDEN[1]:
            moved = cv2.warpAffine(pixels, move, size)
            blend = cv2.blendLinear(moved, back.pixels, cover, 1 - cover)
            return Picture(blend, [own & ~front, front])
    return None


def all_found(contours: Sequence[Contour], truth: Truth) -> bool:
    scores = [score_contour(contour.points, truth) for contour in contours]
    return len({score.target for score in scores if score.error < FOUND}) == len(truth.objects)


def row(name: str, pictures: list[Picture], data: Path) -> list[str]:
    found = []
    for file, truth, peer in beside_peer(pictures, data):
        ours = rimline.extract(file)
        answers = ours.objects, ours.contours, peer.contours
        found.append([all_found(contours, truth) for contours in answers])
    return [name, str(len(found)), *(f"{share:.0%}" for share in np.mean(found, axis=0))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared"))
    data, rng = parser.parse_args().data, np.random.default_rng(0)
    singles = list(single_objects(data))
    whole = list(filter(clear_of_frame, singles))
    mirrored = [Picture(np.fliplr(pixels), [np.fliplr(mask)]) for pixels, (mask,) in whole]
    cases: dict[str, Sequence[Picture | None]] = {
        "As it is": singles,
        "With another photo's object": [
            pasted(back, [front for front in whole if front is not back], rng) for back in singles
        ],
        "With its own mirror image": [
            pasted(back, [twin], rng) for back, twin in zip(whole, mirrored, strict=True)
        ],
    }
    body = [row(name, list(filter(None, pictures)), data) for name, pictures in cases.items()]
    print(table(["", "Photos", "Distinct objects", "All 20 contours", "U²-Netp's contours"], body))


if __name__ == "__main__":
    main()
