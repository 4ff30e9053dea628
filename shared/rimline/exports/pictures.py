"""Contours as pictures: SVG outlines, masks, and overlays on the photo."""

import html
import re
from collections.abc import Sequence

import cv2
import numpy as np

from rimline.arrays import Bytes, Doubles
from rimline.contour import Result
from rimline.errors import ImageError
from rimline.evaluation.regions import Region
from rimline.exports.annotations import pairs
from rimline.exports.signature import signed
from rimline.photos import Photo

Colour = tuple[int, int, int]

PALETTE: Sequence[Colour] = (
    (255, 196, 0),
    (0, 200, 255),
    (255, 92, 160),
    (110, 235, 110),
    (190, 140, 255),
    (255, 130, 60),
)
TINT = 0.18
SUBPIXEL_BITS = 4
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
ENCODER_SETTINGS = {".jpg": (cv2.IMWRITE_JPEG_QUALITY, 90), ".png": ()}


def svg(result: Result) -> bytes:
    """The outlines alone, in the photo's own coordinates, the best on top."""
    width, height = result.width, result.height
    polygons = [
        f'<polygon stroke="#{bytes(_colour(index)).hex()}" data-rank="{index + 1}" '
        f'data-score="{contour.score}" points="{pairs(contour.points, ",", " ")}"/>'
        for index, contour in enumerate(result.contours)
    ]
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}">',
        f"<title>{html.escape(NOT_XML.sub(chr(0xFFFD), result.image))}</title>",
        f'<g fill="none" stroke-width="{_line_width(width, height)}" stroke-linejoin="round">',
        *reversed(polygons),
        "</g>",
        "</svg>\n",
    ]
    return "\n".join(lines).encode()


def mask(result: Result) -> Bytes:
    """255 at each pixel whose centre is inside a contour, and 0 elsewhere."""
    pixels = np.zeros((result.height, result.width), np.uint8)
    for contour in result.contours:
        np.putmask(pixels, Region.inside(contour.points, result.width, result.height).mask(), 255)
    return pixels


def overlay(photo: Photo, result: Result) -> Bytes:
    """The photo with each contour outlined, and the distinct objects tinted."""
    pixels = photo.pixels.copy()
    zoom = np.divide(pixels.shape[1::-1], (photo.width, photo.height))
    ranked = list(enumerate(result.contours))[::-1]
    for index, contour in ranked:
        if contour.distinct:
            corners = [_fixed_point(contour.points * zoom)]
            cv2.fillPoly(pixels, corners, _colour(index), shift=SUBPIXEL_BITS)
    cv2.addWeighted(pixels, TINT, photo.pixels, 1 - TINT, 0, pixels)
    for index, contour in ranked:
        draw_outline(pixels, contour.points * zoom, _colour(index))
    return pixels


def draw_outline(pixels: Bytes, points: Doubles, colour: Colour) -> None:
    """Draw a closed line with a dark rim, which shows on any background."""
    corners, width = [_fixed_point(points)], _line_width(*pixels.shape[:2])
    for shade, thickness in (((20, 20, 20), width + 2), (colour, width)):
        cv2.polylines(pixels, corners, True, shade, thickness, cv2.LINE_AA, SUBPIXEL_BITS)


def encode(pixels: Bytes, suffix: str) -> bytes:
    """Grey or RGB pixels as a `.png` or `.jpg` file."""
    stored = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    done, data = cv2.imencode(suffix, stored, ENCODER_SETTINGS[suffix])
    if not done:
        raise ImageError(f"{pixels.shape[1]}×{pixels.shape[0]} is too large for a {suffix} file")
    return signed(data.tobytes())


def _colour(index: int) -> Colour:
    return PALETTE[index % len(PALETTE)]


def _line_width(width: int, height: int) -> int:
    return max(1, round(max(width, height) / 400))


def _fixed_point(points: Doubles) -> cv2.typing.MatLike:
    # OpenCV puts whole coordinates at the centres of pixels.
    return np.asarray(np.rint((points - 0.5) * 2**SUBPIXEL_BITS), np.int32)
