"""The text formats of labelling, mapping and spreadsheet tools."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from functools import partial
from tempfile import SpooledTemporaryFile

import numpy as np
from orjson import Fragment

from rimline.arrays import Doubles
from rimline.contour import Contour, Result
from rimline.exports.jsonl import dumps, measures
from rimline.exports.selection import signed_area

SPOOL_BYTES = 2**20
COCO_HEAD = {
    "info": {"description": "Object outlines from Rimline"},
    "licenses": [],
    "categories": [{"id": 1, "name": "object", "supercategory": "object"}],
}
COLUMNS = (
    *("image", "width", "height", "rank", "score", "distinct", "error", "area"),
    *("x_min", "y_min", "x_max", "y_max", "wkt", "failure"),
)
FORMULA_STARTS = ("=", "+", "-", "@")


def coco(results: Iterable[Result]) -> Iterator[bytes]:
    """A COCO instances file with one category. The list of images waits in a spool file."""
    yield dumps(COCO_HEAD)[:-1] + b',"annotations":['
    count = 0
    with SpooledTemporaryFile(SPOOL_BYTES) as images:
        for number, result in enumerate((r for r in results if r.failure is None), 1):
            size = {"width": result.width, "height": result.height}
            # In ASCII, since pycocotools reads the file in the system's own encoding.
            image = Fragment(json.dumps({"id": number, "file_name": result.image, **size}))
            images.write(_item(image, number))
            for count, contour in enumerate(result.contours, count + 1):  # noqa: B020
                yield _item({"id": count, "image_id": number, **_annotation(contour)}, count)
        yield b'\n],"images":['
        images.seek(0)
        yield from iter(partial(images.read, SPOOL_BYTES), b"")
    yield b"\n]}\n"


def geojson(results: Iterable[Result]) -> Iterator[bytes]:
    """A feature a contour, in pixels. Clockwise with y down is RFC 7946's counterclockwise."""
    yield b'{"type":"FeatureCollection","features":['
    ranked = ((r, rank, c) for r in results for rank, c in enumerate(r.contours, 1))
    for number, (result, rank, contour) in enumerate(ranked, 1):
        image = {"image": result.image, "width": result.width, "height": result.height}
        feature = {
            "type": "Feature",
            "properties": {**image, "rank": rank, **measures(contour)},
            "geometry": {"type": "Polygon", "coordinates": [_closed(contour.points)]},
        }
        yield _item(feature, number)
    yield b"\n]}\n"


def table(results: Iterable[Result]) -> Iterator[bytes]:
    """CSV with a row for each contour, and one for an image that has none."""
    yield _csv([dict(zip(COLUMNS, COLUMNS, strict=True))])
    for result in results:
        image: dict[str, object] = {"image": spreadsheet_text(result.image)}
        if result.failure is None:
            image |= {"width": result.width, "height": result.height}
        else:
            image["failure"] = spreadsheet_text(result.failure)
        rows = [{**image, "rank": rank, **_cells(c)} for rank, c in enumerate(result.contours, 1)]
        yield _csv(rows or [image])


def yolo(result: Result) -> bytes:
    """A line a contour: class 0, then x and y over the image's width and height."""
    shares = (contour.points / (result.width, result.height) for contour in result.contours)
    return "".join(f"0{' %.8f' * p.size}\n" % tuple(p.ravel().tolist()) for p in shares).encode()


def pairs(points: Doubles, within: str, between: str) -> str:
    """Points as text, with one separator `within` each and another `between` them."""
    text = dumps(points)[2:-2].decode()
    return text.replace(",", within).replace(f"]{within}[", between)


def spreadsheet_text(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running a file name as a formula."""
    return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text


def _item(value: object, number: int) -> bytes:
    return (b"\n" if number == 1 else b",\n") + dumps(value)


def _closed(points: Doubles) -> Doubles:
    return np.concatenate([points, points[:1]])


def _area(points: Doubles) -> float:
    return round(abs(signed_area(points)), 2)


def _annotation(contour: Contour) -> dict[str, object]:
    low, high = contour.points.min(axis=0), contour.points.max(axis=0)
    return {
        "category_id": 1,
        "iscrowd": 0,
        "area": _area(contour.points),
        "bbox": np.concatenate([low, high - low]).round(2),
        **measures(contour),
        "segmentation": [contour.points.ravel()],
    }


def _cells(contour: Contour) -> dict[str, object]:
    x, y = contour.points.T
    return {
        **measures(contour),
        "distinct": int(contour.distinct),
        "area": _area(contour.points),
        "x_min": x.min(),
        "y_min": y.min(),
        "x_max": x.max(),
        "y_max": y.max(),
        "wkt": f"POLYGON (({pairs(_closed(contour.points), ' ', ', ')}))",
    }


def _csv(rows: list[dict[str, object]] | list[dict[str, str]]) -> bytes:
    text = io.StringIO()
    csv.DictWriter(text, COLUMNS).writerows(rows)
    return text.getvalue().encode()
