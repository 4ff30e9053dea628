"""Filtered, sorted pages of contours and of images."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, FromClause, LargeBinary, Row, Select, and_, func, select, true

from rimline_store.errors import NotFoundError
from rimline_store.filters import ContourFilter, named
from rimline_store.merging import batch_count, merged
from rimline_store.narrowing import FEW_BATCHES, from_each, in_order, narrowed, where_common
from rimline_store.outlines import VERTEX_BYTES
from rimline_store.page_keys import page_keys
from rimline_store.paging import Page, Paging
from rimline_store.plans import Plan, choose_plan
from rimline_store.tables import batches, boundary_maps, contours, images

_START, _LENGTH = contours.c.first_vertex * VERTEX_BYTES + 1, contours.c.vertices * VERTEX_BYTES
_POINTS = func.substring(images.c.points, _START, _LENGTH, type_=LargeBinary).label("points")
# The LIMIT makes this one look-up for each contour, whatever the planner believes of the rest.
_IMAGE = (
    select(images.c.name.label("image"), images.c.width, images.c.height, _POINTS)
    .where(images.c.id == contours.c.image_id)
    .limit(1)
    .lateral()
)


def _with_points(source: FromClause) -> Select[Any]:
    """`source` is `contours`, or a join of it."""
    return select(contours, _IMAGE).select_from(source.join(_IMAGE, true()))


def find_contours(db: Connection, wanted: ContourFilter, paging: Paging) -> Page:
    if wanted.has_empty_range:  # Postgres would read a whole index to find that out.
        return _page(db, page_keys(wanted, paging, Plan.WALK).limit(0), paging)
    plan = choose_plan(db, wanted, paging.key)
    keys = page_keys(wanted, paging, plan)
    if wanted.batch is not None:
        return _page(db, keys, paging)
    if plan is Plan.SORT_REGION:
        return _page(db, keys.where(~batches.c.deleting), paging)
    for attempt in _attempts(db, keys, wanted, paging) if plan is Plan.WALK else [keys]:
        if (page := _page(db, merged(attempt, paging), paging)).next:
            break
    return page


def _attempts(
    db: Connection, keys: Select[Any], wanted: ContourFilter, paging: Paging
) -> list[Select[Any]]:
    """Forms of `keys` to try until a page is full."""
    count = batch_count(db)
    if count <= FEW_BATCHES:
        return [keys]
    if paging.key == "id":
        first = in_order(keys, paging)
    elif wanted.name is None:
        first = from_each(keys, paging, count)
    else:
        unnamed = page_keys(replace(wanted, name=None), paging, Plan.WALK)
        first = where_common(db, unnamed, paging, wanted.name)
    return narrowed(db, keys, paging, first)


def _page(db: Connection, query: Select[Any], paging: Paging) -> Page:
    keys = query.subquery()
    same = (column == keys.c[column.name] for column in contours.primary_key)
    found = _with_points(keys.join(contours, and_(*same)))
    ordered = found.order_by(*paging.order(contours.c[paging.contour_keys]))
    return paging.page(db.execute(ordered).all(), paging.contour_keys)


def contours_of(
    db: Connection, batch_id: int, image_ids: Sequence[int], *, leading_only: bool
) -> Sequence[Row[Any]]:
    """The leading ones are each image's best and its distinct objects."""
    query = _with_points(contours).where(
        contours.c.batch_id == batch_id, contours.c.image_id.in_(image_ids)
    )
    leading = (contours.c.rank == 1) | contours.c.is_distinct
    found = query.where(leading) if leading_only else query
    return db.execute(found.order_by(contours.c.image_id, contours.c.rank)).all()


def _images() -> Select[Any]:
    has_map = select(true()).where(boundary_maps.c.image_id == images.c.id).scalar_subquery()
    return select(
        *(column for column in images.c if column is not images.c.points),
        images.c.truth.is_not(None).label("has_truth"),
        has_map.is_not(None).label("has_boundary_map"),
    )


def find_images(
    db: Connection,
    batch_id: int,
    state: str | None,
    name: str | None,
    paging: Paging,
    *,
    ignore_case: bool = False,
) -> Page:
    names = list(dict.fromkeys([paging.key, "id"]))
    query = _images().where(images.c.batch_id == batch_id)
    if state is not None:
        query = query.where(images.c.state == state)
    if name is not None:
        query = query.where(named(name, ignore_case=ignore_case))
    rows = db.execute(paging.apply(query, [images.c[key] for key in names])).all()
    return paging.page(rows, names)


def get_image(db: Connection, image_id: int) -> Row[Any]:
    if (image := db.execute(_images().where(images.c.id == image_id)).first()) is None:
        raise NotFoundError(f"there is no image {image_id}")
    return image
