"""Filtered, sorted pages of contours and of images. A page costs the same at any depth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    BigInteger,
    Connection,
    Double,
    FromClause,
    LargeBinary,
    Row,
    Select,
    and_,
    func,
    literal,
    select,
    true,
    tuple_,
)

from rimline.errors import OptionError
from rimline_store.errors import NotFoundError
from rimline_store.filters import Column, ContourFilter, conditions, in_regions, named
from rimline_store.outlines import VERTEX_BYTES
from rimline_store.plans import Plan, choose_plan
from rimline_store.tables import batches, boundary_maps, contours, images

MAX_ID = 2**63 - 1


@dataclass(frozen=True)
class Paging:
    sort: str = "id"
    """`id` or a figure's name, with `-` before it for the largest first."""
    after: str | None = None
    limit: int = 100

    @property
    def key(self) -> str:
        return self.sort.removeprefix("-")

    def order(self, keys: Sequence[Column]) -> list[Column]:
        return [key.desc() if self.sort.startswith("-") else key for key in keys]

    def apply(self, query: Select[Any], keys: Sequence[Column]) -> Select[Any]:
        """The rows that follow the cursor, and one more to show whether there is a next page."""
        query = query.where(keys[0].is_not(None)).order_by(*self.order(keys)).limit(self.limit + 1)
        if self.after is None:
            return query
        try:
            parts = zip(self.after.split("_"), keys, strict=True)
            last = [_cursor_part(part, key) for part, key in parts]
        except ValueError:
            raise OptionError("`after` must be the `next` of a page in the same order") from None
        early, late = (keys, last) if self.sort.startswith("-") else (last, keys)
        follows = tuple_(*early) < tuple_(*late)
        if self.key == "id":
            # Given a row comparison, each look-up of one image's contours would scan the index from
            # the cursor on. IS TRUE keeps it a filter.
            return query.where(early[0] <= late[0], follows.is_(True))
        return query.where(follows)

    def page(self, rows: Sequence[Row[Any]], keys: Sequence[str]) -> "Page":
        if len(rows) <= self.limit:
            return Page(rows, None)
        last = rows[self.limit - 1]
        return Page(rows[: self.limit], "_".join(str(getattr(last, key)) for key in keys))


@dataclass(frozen=True)
class Page:
    rows: Sequence[Row[Any]]
    next: str | None


def _cursor_part(text: str, key: Column) -> Column:
    if isinstance(key.type, Double):
        return literal(float(text), Double)
    if not 0 <= int(text) <= MAX_ID:
        raise ValueError(text)
    return literal(int(text), BigInteger)


def _with_points(found: Any) -> Select[Any]:
    start, length = found.c.first_vertex * VERTEX_BYTES + 1, found.c.vertices * VERTEX_BYTES
    points = func.substring(images.c.points, start, length, type_=LargeBinary).label("points")
    # The LIMIT makes this one look-up for each contour, whatever the planner believes of the rest.
    image = (
        select(images.c.name.label("image"), images.c.width, images.c.height, points)
        .where(images.c.id == found.c.image_id)
        .limit(1)
        .lateral()
    )
    return select(found, image).select_from(found.join(image, true()))


def find_contours(db: Connection, wanted: ContourFilter, paging: Paging) -> Page:
    names = ["image_id", "rank"] if paging.key == "id" else [paging.key, "image_id", "rank"]
    batch = batches.c.id if wanted.batch is None else wanted.batch
    plan = choose_plan(db, wanted, paging.key)
    source: FromClause = contours
    if plan is Plan.SORT_REGION:
        source = select(contours).where(*in_regions(wanted)).cte().prefix_with("MATERIALIZED")
    query = select(*(source.c[name] for name in ("batch_id", *names)))
    query = query.where(*conditions(wanted, batch, source))
    if plan is Plan.SORT_MATCHES:
        query = select(query.offset(0).subquery())  # OFFSET makes Postgres filter, then sort.
    query = paging.apply(query, [query.selected_columns[name] for name in names])
    if wanted.batch is None:  # The indexes begin with the batch: merge a page from each.
        each = query.lateral()
        query = select(each).select_from(batches.join(each, true())).where(~batches.c.deleting)
        query = query.order_by(*paging.order([each.c[name] for name in names]))
    keys = query.limit(paging.limit + 1).subquery()
    same = (column == keys.c[column.name] for column in contours.primary_key)
    found = select(contours).select_from(keys).join(contours, and_(*same)).subquery()
    ordered = _with_points(found).order_by(*paging.order([found.c[name] for name in names]))
    return paging.page(db.execute(ordered).all(), names)


def contours_of(
    db: Connection, batch_id: int, image_ids: Sequence[int], *, distinct_only: bool
) -> Sequence[Row[Any]]:
    query = select(contours).where(
        contours.c.batch_id == batch_id, contours.c.image_id.in_(image_ids)
    )
    found = (query.where(contours.c.is_distinct) if distinct_only else query).subquery()
    return db.execute(_with_points(found).order_by(found.c.image_id, found.c.rank)).all()


def _images() -> Select[Any]:
    has_map = select(true()).where(boundary_maps.c.image_id == images.c.id).scalar_subquery()
    return select(
        *(column for column in images.c if column is not images.c.points),
        images.c.truth.is_not(None).label("has_truth"),
        has_map.is_not(None).label("has_boundary_map"),
    )


def find_images(
    db: Connection, batch_id: int, state: str | None, name: str | None, paging: Paging
) -> Page:
    names = list(dict.fromkeys([paging.key, "id"]))
    query = _images().where(images.c.batch_id == batch_id)
    if state is not None:
        query = query.where(images.c.state == state)
    if name is not None:
        query = query.where(named(name))
    rows = db.execute(paging.apply(query, [images.c[key] for key in names])).all()
    return paging.page(rows, names)


def get_image(db: Connection, image_id: int) -> Row[Any]:
    if (image := db.execute(_images().where(images.c.id == image_id)).first()) is None:
        raise NotFoundError(f"there is no image {image_id}")
    return image
