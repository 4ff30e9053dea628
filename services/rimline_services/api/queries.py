"""Routes that find contours and images."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from sqlalchemy import Connection, Row

from rimline.errors import OptionError
from rimline_services.api.service import PathId, Shared, plain_json
from rimline_services.schemas import ContourQuery, Image, ImageQuery, Page, StoredContour
from rimline_store import batches, queries
from rimline_store.filters import Box, ContourFilter
from rimline_store.outlines import decode_points
from rimline_store.paging import Paging

MAX_COORDINATE = 10**9
CONTOUR_COLUMNS = [
    name for name in StoredContour.model_fields if name not in ("distinct", "bounds", "points")
]
IMAGE_COLUMNS = [name for name in Image.model_fields if name != "contours"]

router = APIRouter(prefix="/api", tags=["queries"])


def _contour(row: Row[Any]) -> dict[str, Any]:
    values = row._mapping  # Twice as fast as the row's attributes.
    return {
        **{name: values[name] for name in CONTOUR_COLUMNS},
        "distinct": values["is_distinct"],
        "bounds": [values[name] for name in ("x0", "y0", "x1", "y1")],
        "points": decode_points(values["points"]),
    }


def _images(rows: Sequence[Row[Any]], contours: Sequence[Row[Any]]) -> list[dict[str, Any]]:
    by_image = defaultdict(list)
    for contour in contours:
        by_image[contour.image_id].append(_contour(contour))
    return [
        {**{name: getattr(row, name) for name in IMAGE_COLUMNS}, "contours": by_image[row.id]}
        for row in rows
    ]


def _box(region: str | None) -> Box | None:
    if region is None:
        return None
    try:
        x0, y0, x1, y1 = map(float, region.split(","))
    except ValueError:
        raise OptionError(f"a region is four numbers and commas, x0,y0,x1,y1: {region}") from None
    if not all(abs(value) <= MAX_COORDINATE for value in (x0, y0, x1, y1)):
        raise OptionError(f"a region's numbers are within ±{MAX_COORDINATE:,}: {region}")
    if x1 < x0 or y1 < y0:
        raise OptionError(f"a region is x0,y0,x1,y1, from its top left to bottom right: {region}")
    return x0, y0, x1, y1


def _check_batch(db: Connection, batch_id: int | None) -> None:
    if batch_id is not None:
        batches.check_intact(db, batch_id)


@router.get("/contours", response_model=Page[StoredContour])
def find_contours(service: Shared, query: Annotated[ContourQuery, Query()]) -> Response:
    """Contours that pass every filter. Sorting by error leaves out those with no ground truth."""
    wanted = ContourFilter(
        batch=query.batch,
        name=query.name,
        distinct=query.distinct,
        rank=(query.min_rank, query.max_rank),
        score=(query.min_score, query.max_score),
        error=(query.min_error, query.max_error),
        area=(query.min_area, query.max_area),
        overlaps=_box(query.overlaps),
        within=_box(query.within),
    )
    with service.engine.connect() as db:
        _check_batch(db, query.batch)
        page = queries.find_contours(db, wanted, Paging(query.sort, query.after, query.limit))
    return plain_json({"items": [_contour(row) for row in page.rows], "next": page.next})


@router.get("/batches/{batch_id}/images", response_model=Page[Image])
def find_images(
    service: Shared, batch_id: PathId, query: Annotated[ImageQuery, Query()]
) -> Response:
    """A batch's images. Sorting by score or error leaves out those that have none yet."""
    paging = Paging(query.sort, query.after, query.limit)
    with service.engine.connect() as db:
        _check_batch(db, batch_id)
        page = queries.find_images(
            db, batch_id, query.state, query.name, paging, ignore_case=query.ignore_case
        )
        contours: Sequence[Row[Any]] = []
        if query.outlines:
            ids = [row.id for row in page.rows]
            contours = queries.contours_of(db, batch_id, ids, leading_only=True)
    return plain_json({"items": _images(page.rows, contours), "next": page.next})


@router.get("/images/{image_id}", response_model=Image)
def get_image(service: Shared, image_id: PathId) -> Response:
    """An image with all of its contours."""
    with service.engine.connect() as db:
        image = queries.get_image(db, image_id)
        contours = queries.contours_of(db, image.batch_id, [image_id], leading_only=False)
    return plain_json(_images([image], contours)[0])
