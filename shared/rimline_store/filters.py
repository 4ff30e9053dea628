"""What a query asks of contours, as SQL."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, FromClause, Select, func, literal_column, select, true

from rimline_store.tables import batches, box, contour_bounds, contours, images

Box = tuple[float, float, float, float]
Range = tuple[float | None, float | None]
Column = ColumnElement[Any]


@dataclass(frozen=True)
class ContourFilter:
    batch: int | None = None
    name: str | None = None
    distinct: bool | None = None
    rank: Range = (None, None)
    score: Range = (None, None)
    error: Range = (None, None)
    area: Range = (None, None)
    overlaps: Box | None = None
    within: Box | None = None

    @property
    def batch_id(self) -> Column | int:
        """The batch that was asked for, or else the one that the enclosing query is at."""
        return batches.c.id if self.batch is None else self.batch

    @property
    def has_empty_range(self) -> bool:
        ranges = self.rank, self.score, self.error, self.area
        return any(low is not None and high is not None and low > high for low, high in ranges)


def named(pattern: str, *, ignore_case: bool = False) -> Column:
    """`*` stands for any text and `?` for any one character."""
    name: Column = images.c.name
    if ignore_case:  # In the names' collation, ILIKE knows the cases of ASCII alone.
        lower = {c.upper(): c.lower() for c in pattern if len(c.upper() + c.lower()) == 2}
        lower |= {"Σ": "σ", "ς": "σ"} if "Σ" in lower else {}
        name = func.translate(name, "".join(lower), "".join(lower.values()))
        pattern = pattern.translate(str.maketrans(lower))
    if not {"*", "?"} & set(pattern):
        return name == pattern
    escapes = {"\\": "\\\\", "%": "\\%", "_": "\\_", "*": "%", "?": "_"}
    return name.like(pattern.translate(str.maketrans(escapes)))


def named_images(pattern: str, *where: Column) -> Select[Any]:
    """For EXISTS. Any other table in `where` is the enclosing query's."""
    return select(true()).where(named(pattern), *where).correlate_except(images)


def conditions(wanted: ContourFilter, source: FromClause = contours) -> list[Column]:
    """All but the name, which `page_keys` sees to."""
    return [source.c.batch_id == wanted.batch_id, *by_figures(wanted, source)]


def by_figures(wanted: ContourFilter, source: FromClause) -> list[Column]:
    """The conditions other than the batch and the name."""
    c, found = source.c, list[Column]()
    if wanted.distinct is not None:
        found.append(c.is_distinct if wanted.distinct else ~c.is_distinct)
    for name in ("rank", "score", "error", "area"):
        least, most = getattr(wanted, name)
        if least is not None:
            found.append(c[name] >= least)
        if most is not None and name == "rank" and most == 1:
            found.append(c.rank == literal_column("1"))  # As the smaller indexes put it.
        elif most is not None:
            found.append(c[name] <= most)
    if wanted.overlaps:
        x0, y0, x1, y1 = wanted.overlaps
        found += [c.x1 >= x0, c.y1 >= y0, c.x0 <= x1, c.y0 <= y1]
    if wanted.within:
        x0, y0, x1, y1 = wanted.within
        # The area follows from the rest, and has an index.
        fits = c.area <= (x1 - x0) * (y1 - y0) + 0.01
        found += [c.x0 >= x0, c.y0 >= y0, c.x1 <= x1, c.y1 <= y1, fits]
    return found


def in_regions(wanted: ContourFilter) -> list[Column]:
    """For the index of bounds. It allows a millionth of a pixel, so `conditions` still apply."""
    return [
        contour_bounds.bool_op(operator)(box(*region))
        for operator, region in (("&&", wanted.overlaps), ("<@", wanted.within))
        if region
    ]
