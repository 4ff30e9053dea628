"""Queries on all batches. The indexes begin with the batch, so each is read on its own."""

from typing import Any

from sqlalchemy import Connection, Select, func, select, true

from rimline_store.paging import Paging
from rimline_store.tables import batches


def batch_count(db: Connection) -> int:
    return db.execute(select(func.count()).where(~batches.c.deleting)).scalar_one()


def in_every_batch(query: Select[Any]) -> Select[Any]:
    """The rows of a query that refers to `batches`, run once for each."""
    each = query.lateral()
    return select(each).select_from(batches.join(each, true())).where(~batches.c.deleting)


def merged(keys: Select[Any], paging: Paging) -> Select[Any]:
    """One page out of each batch's page of `keys`."""
    every = in_every_batch(keys)
    order = paging.order(every.selected_columns[paging.contour_keys])
    return every.order_by(*order).limit(paging.limit + 1)
