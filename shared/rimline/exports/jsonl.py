"""JSON Lines, the default format and the only one that is read back: one line an image."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from rimline.contour import Contour, Result
from rimline.errors import RimlineError

MAX_COORDINATE = 1e9


def dumps(value: object) -> bytes:
    """JSON, with NumPy arrays written straight from their memory."""
    return orjson.dumps(value, np.ascontiguousarray, orjson.OPT_SERIALIZE_NUMPY)


def measures(contour: Contour) -> dict[str, Any]:
    """What every format says about a contour besides its shape."""
    fields = {"score": contour.score, "distinct": contour.distinct}
    return fields if contour.error is None else {**fields, "error": round(contour.error, 4)}


def to_record(result: Result) -> dict[str, Any]:
    if result.failure is not None:
        return {"image": result.image, "failure": result.failure, "contours": []}
    return {
        "image": result.image,
        "width": result.width,
        "height": result.height,
        "contours": [{"points": c.points, **measures(c)} for c in result.contours],
    }


def lines(results: Iterable[Result]) -> Iterator[bytes]:
    return (dumps(to_record(result)) + b"\n" for result in results)


def from_record(record: dict[str, Any]) -> Result:
    """The inverse of `to_record`. Only `image` and each contour's `points` must be there."""
    if not isinstance(record, dict) or not isinstance(record.get("image"), str):
        raise ValueError('a result is an object with the name of its "image"')
    return Result(
        record["image"],
        int(record.get("width") or 0),
        int(record.get("height") or 0),
        [_contour(fields) for fields in record.get("contours") or ()],
        record.get("failure"),
    )


def read_results(path: Path) -> Iterator[Result]:
    """The results in a JSON Lines file, one at a time."""
    with path.open(encoding="utf-8-sig") as file:
        try:
            for number, line in enumerate(file, 1):
                if line.strip():
                    yield _parse(line, f"{path}, line {number}")
        except UnicodeDecodeError as error:
            raise RimlineError(f"{path}: not UTF-8 text; give a JSON Lines result file") from error


def _parse(line: str, where: str) -> Result:
    try:
        return from_record(orjson.loads(line))
    except (KeyError, TypeError, ValueError) as error:
        cause = f"a contour has no {error}" if isinstance(error, KeyError) else error
        raise RimlineError(
            f"{where}: not a JSON Lines result (-o FILE.jsonl), one image a line: {cause}"
        ) from error


def _contour(fields: dict[str, Any]) -> Contour:
    points = np.array(fields["points"], np.float64)
    if points.ndim != 2 or points.shape[1] != 2 or not (np.abs(points) < MAX_COORDINATE).all():
        raise ValueError('"points" must be a list of [x, y] in pixels')
    error = fields.get("error")
    return Contour(
        points,
        float(fields.get("score") or 0),
        bool(fields.get("distinct")),
        None if error is None else float(error),
    )
