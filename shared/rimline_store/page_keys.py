"""The statement that orders one batch's page, as each plan has it.

Postgres takes a batch that it has not yet analysed to have one row. Free to join that batch's
images and contours, it may read all of the one for each of the other. So these say how to join.
"""

import operator
from typing import Any

from sqlalchemy import BinaryExpression, FromClause, Select, select, true

from rimline_store.filters import (
    Column,
    ContourFilter,
    by_figures,
    conditions,
    in_regions,
    named,
    named_images,
)
from rimline_store.paging import Paging
from rimline_store.plans import Plan
from rimline_store.tables import batches, contours, image_contours, images


def page_keys(wanted: ContourFilter, paging: Paging, plan: Plan) -> Select[Any]:
    """The columns that order the page, and then `batch_id`."""
    keys = (*paging.contour_keys, "batch_id")
    in_their_order = plan is Plan.WALK and paging.key == "id"
    if wanted.name is not None and (plan is Plan.SORT_NAMED or in_their_order):
        query = _from_images(wanted, wanted.name, keys)
    else:
        query = _from_contours(wanted, paging, plan, keys)
    if plan is Plan.SORT_MATCHES:
        # OFFSET makes Postgres filter, then sort.
        query = select(query.offset(0).correlate(batches).subquery())
    return paging.apply(query, list(query.selected_columns[paging.contour_keys]))


def _from_images(wanted: ContourFilter, name: str, keys: tuple[str, ...]) -> Select[Any]:
    columns = {**dict(image_contours.c.items()), "image_id": images.c.id.label("image_id")}
    query = select(*(columns[key] for key in keys)).join_from(images, image_contours, true())
    image = images.c.batch_id == wanted.batch_id, named(name)
    return query.where(*image, *by_figures(wanted, image_contours))


def _from_contours(
    wanted: ContourFilter, paging: Paging, plan: Plan, keys: tuple[str, ...]
) -> Select[Any]:
    source: FromClause = contours
    if plan is Plan.SORT_REGION:
        source = select(contours).where(*in_regions(wanted)).cte().prefix_with("MATERIALIZED")
    where = conditions(wanted, source)
    if plan is Plan.WALK:
        where = without_passed_bounds(where, paging)
    query = select(*source.c[keys]).where(*where)
    if wanted.name is None:
        return query
    own = named_images(wanted.name, images.c.id == source.c.image_id)
    return query.where(_has_name(own, plan, wanted.batch))


def without_passed_bounds(where: list[Column], paging: Paging) -> list[Column]:
    """Given a bound that the cursor implies, Postgres 18 may read the index from the bound on."""
    keys = list(contours.c[paging.contour_keys])
    if not (last := paging.last(keys)):
        return where
    at: Any = last[0].value
    beyond = operator.le if paging.falling else operator.ge

    def is_passed(bound: Column) -> bool:
        if not isinstance(bound, BinaryExpression) or bound.left is not keys[0]:
            return False
        return bound.operator is beyond and bool(beyond(at, bound.right.value))

    return [bound for bound in where if not is_passed(bound)]


def _has_name(own: Select[Any], plan: Plan, batch: int | None) -> Column:
    if plan is not Plan.WALK:  # IS TRUE leaves the choice of a look-up or a hash, but no join.
        return own.exists().is_(True)
    if batch is not None:  # A hash would read every name, where the walk stops early.
        return own.offset(0).exists()
    # Some batches will have few such names or none. An average batch's size is safe to plan for.
    return own.where(images.c.batch_id == batches.c.id).exists()
