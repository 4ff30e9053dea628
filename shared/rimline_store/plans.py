"""Which way Postgres should find a page of contours. Every way gives the same page.

It can walk an index in the page's order until the page is full, or find every match and sort. Its
estimates are too poor to choose by, so counts that stop early decide. A sample spares
those whose answer is plain.
"""

from enum import Enum, auto
from threading import Lock

from cachetools import TTLCache, cached
from sqlalchemy import Connection, select, true

from rimline_store.filters import Column, ContourFilter, conditions, in_regions, named
from rimline_store.merging import in_every_batch
from rimline_store.sampling import clearly_exceeds
from rimline_store.tables import FIGURES, images

FEW = 60_000
"""So many contours can be read from an index and sorted in a few milliseconds."""
FEW_IN_REGION = 3000
"""Fewer, since each of these is read from the table."""
FEW_IMAGES = 2000
RARER_BY_ID = 10
"""One filter's matches lie all along the ids, so that walk is slow only if they are far fewer."""
PLANS_KEPT = 256
PLAN_SECONDS = 10
"""Short, since a batch that is still running soon outgrows "few"."""


class Plan(Enum):
    WALK = auto()
    SORT_MATCHES = auto()
    SORT_NAMED = auto()
    SORT_REGION = auto()


@cached(TTLCache(PLANS_KEPT, PLAN_SECONDS), key=lambda _, *query: query, lock=Lock())
def choose_plan(db: Connection, wanted: ContourFilter, sort_key: str, /) -> Plan:
    """The counts can take longer than the page, so a query's next pages reuse the choice."""
    if _is_small_region(db, ContourFilter(overlaps=wanted.overlaps, within=wanted.within)):
        return Plan.SORT_REGION
    if field := _narrow_field(db, wanted, sort_key):
        return Plan.SORT_NAMED if field == "name" else Plan.SORT_MATCHES
    return Plan.WALK


def _is_small_region(db: Connection, region: ContourFilter) -> bool:
    if not (matches := in_regions(region)) or clearly_exceeds(db, region, FEW_IN_REGION):
        return False
    return _at_most(db, FEW_IN_REGION, *matches)


def _narrow_field(db: Connection, wanted: ContourFilter, sort_key: str) -> str | None:
    """The name, or a figure other than the sort's, if it lets only few contours through.

    The planner takes figures to be unrelated. Asked for high scores by falling error, it would
    walk the errors' index, and meet the first match near its end.
    """
    for field in ("name", *FIGURES):
        alone = ContourFilter(wanted.batch, **{field: getattr(wanted, field)})
        if field == sort_key or alone == ContourFilter(wanted.batch):
            continue
        if alone.name is None:
            few, matches = FEW, conditions(alone)
        else:
            few, matches = FEW_IMAGES, [images.c.batch_id == alone.batch_id, named(alone.name)]
        if sort_key == "id" and alone == wanted:
            few //= RARER_BY_ID
        if alone.name is None and clearly_exceeds(db, alone, few):
            continue
        if _at_most(db, few, *matches, every_batch=wanted.batch is None):
            return field
    return None


def _at_most(db: Connection, rows: int, *where: Column, every_batch: bool = False) -> bool:
    found = select(true()).where(*where)
    if every_batch:
        found = in_every_batch(found.limit(rows + 1))
    return db.scalar(found.offset(rows).limit(1)) is None
