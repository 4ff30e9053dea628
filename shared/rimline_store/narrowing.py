"""A first pass that bounds a page, so that many batches need not give a page each.

Any pageful of matches ends no sooner than the page does, so the end of an early one bounds it.
"""

from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ARRAY, BigInteger, Connection, Select, any_, false, literal, select

from rimline_store.filters import Column, named_images
from rimline_store.merging import in_every_batch
from rimline_store.page_keys import without_passed_bounds
from rimline_store.paging import Paging
from rimline_store.tables import batches, contours, images

FEW_BATCHES = 4
"""A whole page from each of so many is cheap, and a first pass only breaks even at about eight."""
COMMON = 50
"""Where more than one image in so many has a name, a walk soon meets some of their contours."""


@dataclass(frozen=True)
class FirstPass:
    matches: Select[Any]
    finds_start: bool = False
    """Whether the page's first contour is sure to be among them."""
    skipped: Column = field(default_factory=false)
    """The batches that may have matches, even when the pass finds too few."""


def in_order(keys: Select[Any], paging: Paging) -> FirstPass:
    """For a page by id. Images come in roughly the order of their batches."""
    order = paging.order([batches.c.id])
    return FirstPass(in_every_batch(keys).order_by(*order).limit(paging.limit + 1))


def from_each(keys: Select[Any], paging: Paging, count: int) -> FirstPass:
    """Two pagefuls, shared among so many batches."""
    share = 2 * (paging.limit + 1) // count + 1
    return FirstPass(in_every_batch(keys.limit(share)), finds_start=True)


def where_common(db: Connection, unnamed: Select[Any], paging: Paging, name: str) -> FirstPass:
    """From each batch in which the name is common, looking up each contour's image on the way.

    Left to itself, Postgres would sort all of a batch's matches, however few are asked for.
    """
    common = named_images(name, images.c.batch_id == batches.c.id).offset(batches.c.done // COMMON)
    ids = db.scalars(select(batches.c.id).where(~batches.c.deleting, common.exists())).all()
    read = batches.c.id == any_(literal(ids, ARRAY(BigInteger)))
    # OFFSET keeps this a look-up, where it would become a join.
    keys = unnamed.where(named_images(name, images.c.id == contours.c.image_id).offset(0).exists())
    return FirstPass(from_each(keys, paging, len(ids) or 1).matches.where(read), skipped=~read)


def narrowed(
    db: Connection, keys: Select[Any], paging: Paging, first: FirstPass
) -> list[Select[Any]]:
    """A narrower `keys`, then `keys` itself in case contours have gone in the meantime."""
    early, rows, name = first.matches.subquery(), paging.limit + 1, paging.contour_keys[0]
    order = paging.order([early.c[name]])
    found = db.execute(select(early.c[name], early.c.batch_id).order_by(*order).limit(rows)).all()
    if len(found) < rows:  # Most batches may have no match.
        return [keys.where(batches.c.id.in_({row.batch_id for row in found}) | first.skipped)]
    key, start, end = keys.selected_columns[name], found[0][0], found[-1][0]
    if first.finds_start:
        least, most = sorted((start, end))
        return [keys.where(*without_passed_bounds([key >= least, key <= most], paging)), keys]
    return [keys.where(key >= end if paging.falling else key <= end), keys]
