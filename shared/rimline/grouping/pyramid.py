"""The scales of section 5: each is half the size of the next."""

import cv2

from rimline.arrays import Array
from rimline.planes import resized

Shape = tuple[int, int]
"""Height and width."""

SMALLEST_SIDE = 8


def scale_shapes(width: int, height: int, size: int, coarsest: int) -> list[Shape]:
    """From the scale with a long side of at least `coarsest` up to the one with `size`."""
    long_side = max(width, height)
    rows, columns = (-(-side * size // long_side) for side in (height, width))
    shapes = [(rows, columns)]
    while (max(shapes[0]) + 1) // 2 >= coarsest:
        shapes.insert(0, ((shapes[0][0] + 1) // 2, (shapes[0][1] + 1) // 2))
    return [(max(rows, SMALLEST_SIDE), max(columns, SMALLEST_SIDE)) for rows, columns in shapes]


def gaussian_pyramid(image: Array, shapes: list[Shape]) -> list[Array]:
    """The image at each shape, coarsest first.

    Unlike `cv2.pyrDown`, resampling keeps the frames of all scales in the same place.
    """
    levels = [resized(image, shapes[-1])]
    for shape in reversed(shapes[:-1]):
        levels.insert(0, resized(cv2.GaussianBlur(levels[0], (0, 0), 0.7), shape))
    return levels
