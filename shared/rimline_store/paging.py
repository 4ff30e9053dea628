"""A page's order and cursor, so that it costs the same at any depth."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import BigInteger, BindParameter, Double, Row, Select, literal, tuple_

from rimline.errors import OptionError
from rimline_store.filters import Column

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

    @property
    def contour_keys(self) -> tuple[str, ...]:
        """The columns that put contours in this order, with no ties."""
        return ("image_id", "rank") if self.key == "id" else (self.key, "image_id", "rank")

    @property
    def falling(self) -> bool:
        return self.sort.startswith("-")

    def order(self, keys: Iterable[Column]) -> list[Column]:
        return [key.desc() if self.falling else key for key in keys]

    def apply(self, query: Select[Any], keys: Sequence[Column]) -> Select[Any]:
        """The rows that follow the cursor, and one more to show whether there is a next page."""
        query = query.order_by(*self.order(keys)).limit(self.limit + 1)
        if self.key != "id":
            # The figures' indexes need to know that it is not null. Postgres 17 would drop an
            # IS NOT NULL on a column that cannot be, and then find no index.
            query = query.where(keys[0] != -math.inf)
        if not (last := self.last(keys)):
            return query
        early, late = (keys, last) if self.falling else (last, keys)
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
        return Page(rows[: self.limit], self.cursor(getattr(last, key) for key in keys))

    def cursor(self, values: Iterable[object]) -> str:
        """It names any order but the default, so that another order can refuse it."""
        return "_".join(map(str, values if self.sort == "id" else [self.sort, *values]))

    def last(self, keys: Sequence[Column]) -> list[BindParameter[Any]]:
        """The cursor's value for each key. The first page has none."""
        if self.after is None:
            return []
        parts = self.after.split("_")[-len(keys) :]
        with suppress(ValueError):
            if self.cursor(parts) == self.after:
                return [_cursor_part(part, key) for part, key in zip(parts, keys, strict=True)]
        raise OptionError("`after` must be the `next` of a page in the same order")


@dataclass(frozen=True)
class Page:
    rows: Sequence[Row[Any]]
    next: str | None


def _cursor_part(text: str, key: Column) -> BindParameter[Any]:
    if isinstance(key.type, Double) and math.isfinite(float(text)):
        return literal(float(text), Double)
    if not 0 <= int(text) <= MAX_ID:
        raise ValueError(text)
    return literal(int(text), BigInteger)
