"""Which way Postgres should find a page of contours. Every way gives the same page.

It can walk an index in the page's order until the page is full, or find every match and sort. Its
estimates are too poor to choose by, so counts that stop early decide.
"""

from enum import Enum, auto
from threading import Lock

from cachetools import TTLCache, cached
from sqlalchemy import Connection, select, true

from rimline_store.filters import Column, ContourFilter, conditions, in_regions, named
from rimline_store.tables import FIGURES, images

FEW = 60_000
"""So many contours can be read from an index and sorted in a few milliseconds."""
FEW_IN_REGION = 3000
"""Fewer, since each of these is read from the table."""
FEW_IMAGES = 2000
PLANS_KEPT = 256
PLAN_SECONDS = 10
"""Short, since a batch that is still running soon outgrows "few"."""


class Plan(Enum):
    WALK = auto()
    SORT_MATCHES = auto()
    SORT_REGION = auto()


@cached(TTLCache(PLANS_KEPT, PLAN_SECONDS), key=lambda _, *query: query, lock=Lock())
def choose_plan(db: Connection, wanted: ContourFilter, sort_key: str, /) -> Plan:
    """The counts can take longer than the page, so a query's next pages reuse the choice."""
    if (regions := in_regions(wanted)) and _at_most(db, FEW_IN_REGION, *regions):
        return Plan.SORT_REGION
    if wanted.batch is not None and _is_narrow(db, wanted, sort_key):
        return Plan.SORT_MATCHES
    return Plan.WALK


def _is_narrow(db: Connection, wanted: ContourFilter, sort_key: str) -> bool:
    """Whether the name, or a figure other than the sort's, lets only few of a batch through.

    The planner takes figures to be unrelated. Asked for high scores by falling error, it would
    walk the errors' index, and meet the first match near its end.
    """
    if wanted.name is not None and _at_most(
        db, FEW_IMAGES, images.c.batch_id == wanted.batch, named(wanted.name)
    ):
        return True
    return any(
        _at_most(db, FEW, *conditions(ContourFilter(**{figure: limits}), wanted.batch))
        for figure in FIGURES
        if figure != sort_key and (limits := getattr(wanted, figure)) != (None, None)
    )


def _at_most(db: Connection, rows: int, *where: Column) -> bool:
    return db.scalar(select(true()).where(*where).offset(rows).limit(1)) is None
