"""The README's picture: the distinct objects in photos that scikit-image bundles.

python -m benchmarks.showcase
"""

from pathlib import Path

import cv2
import numpy as np
import skimage.data

import rimline

PHOTOS = ("astronaut.png", "camera.png", "coffee.png")
HEIGHT = 360
COLOURS = ((0, 230, 255), (255, 220, 0), (255, 0, 220))
OUTPUT = Path("docs/figures/outlines.jpg")
FRACTION_BITS = 4


def outlined(path: Path) -> np.ndarray:
    result = rimline.extract(path)
    zoom = HEIGHT / result.height
    photo = np.asarray(cv2.imread(str(path)))
    picture = cv2.resize(photo, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    for contour, colour in zip(result.objects, COLOURS, strict=False):
        points = ((contour.points * zoom - 0.5) * 2**FRACTION_BITS).astype(np.int32)
        cv2.polylines(picture, [points], True, colour, 2, cv2.LINE_AA, FRACTION_BITS)
    return np.pad(picture, ((0, 0), (3, 3), (0, 0)), constant_values=255)


if __name__ == "__main__":
    folder = Path(skimage.data.__file__).parent
    cv2.imwrite(str(OUTPUT), np.hstack([outlined(folder / name) for name in PHOTOS]))
