"""Queries on all batches. The indexes begin with the batch, so each is read on its own."""

from typing import Any

from sqlalchemy import Connection, Select, func, select, true

from rimline_store.paging import Paging
from rimline_store.tables import batches

FEW_BATCHES = 4
"""A whole page from each of so many is cheap, so they are not worth a first pass."""


def in_every_batch(query: Select[Any]) -> Select[Any]:
    """The rows of a query that refers to `batches`, run once for each."""
    each = query.lateral()
    return select(each).select_from(batches.join(each, true())).where(~batches.c.deleting)


def merged(keys: Select[Any], paging: Paging) -> Select[Any]:
    """One page out of each batch's page of `keys`."""
    every = in_every_batch(keys)
    order = paging.order(every.selected_columns[paging.contour_keys])
    return every.order_by(*order).limit(paging.limit + 1)


def narrowed(db: Connection, keys: Select[Any], paging: Paging) -> list[Select[Any]]:
    """Forms of `keys` to try until a page is full, so that the batches need not give a page each.

    Any pageful of matches ends no sooner than the page does, so the end of an early one bounds it.
    The page falls short of that end only if contours have gone in the meantime.
    """
    count, rows = db.scalar(select(func.count()).where(~batches.c.deleting)), paging.limit + 1
    if not count or count <= FEW_BATCHES:
        return [keys]
    if paging.key == "id":  # Images come in roughly the order of their batches.
        early = in_every_batch(keys).order_by(*paging.order([batches.c.id])).limit(rows).subquery()
    else:
        early = in_every_batch(keys.limit(2 * rows // count + 1)).subquery()
    name = paging.contour_keys[0]
    order = paging.order([early.c[name]])
    found = db.execute(select(early.c[name], early.c.batch_id).order_by(*order).limit(rows)).all()
    if len(found) < rows:  # Every batch was read, and most may have no match.
        return [keys.where(batches.c.id.in_({row.batch_id for row in found}))]
    key, start, end = keys.selected_columns[name], found[0][0], found[-1][0]
    if paging.key == "id":  # A batch that was not read may start sooner.
        return [keys.where(key >= end if paging.falling else key <= end), keys]
    return [keys.where(key.between(*sorted((start, end)))), keys]
