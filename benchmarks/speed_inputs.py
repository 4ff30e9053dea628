"""Photos of three sizes for the speed table, made from test images that nothing was tuned on."""

from pathlib import Path

import cv2
import numpy as np

THUMBNAIL, BSDS, LARGE = "Thumbnail", "BSDS", "12 MP"
GRAIN = 4
"""Enlarged photos get a camera's noise, without which they would decode unrealistically fast."""


def make_inputs(data: Path, scratch: Path, counts: dict[str, int]) -> dict[str, Path]:
    """A folder of JPEG files for each size."""
    sources = sorted((data / "data/bsds/val/images").resolve().iterdir())
    folders = {size: scratch / f"{size}-{count}" for size, count in counts.items()}
    for size, folder in folders.items():
        folder.mkdir()
        for index in range(counts[size]):
            lap, source = index // len(sources), sources[index % len(sources)]
            # Trailing bytes keep the queue from taking a repeated photo for one that it knows.
            (folder / f"{index:04}.jpg").write_bytes(_encoded(source, size) + bytes(lap))
    return folders


def _encoded(source: Path, size: str) -> bytes:
    if size == BSDS:
        return source.read_bytes()
    image = np.asarray(cv2.imread(str(source)))
    factor = 128 / max(image.shape) if size == THUMBNAIL else (12e6 / image[..., 0].size) ** 0.5
    how = cv2.INTER_AREA if size == THUMBNAIL else cv2.INTER_CUBIC
    image = cv2.resize(image, None, fx=factor, fy=factor, interpolation=how)
    if size == LARGE:
        noise = np.random.default_rng(0).integers(0, 3 * GRAIN, image.shape[:2], np.uint8)
        image = cv2.add(image, cv2.merge([noise] * 3))
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()
