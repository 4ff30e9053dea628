"""What a query asks of contours, as SQL, and whether it lets only a few through.

Postgres can walk an index in the page's order until the page is full, or find every match and sort.
Its estimates are too poor to choose by, so a count that stops early decides.
"""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, FromClause, literal_column, select, true

from rimline_store.tables import FIGURES, box, contour_bounds, contours, images

Box = tuple[float, float, float, float]
Range = tuple[float | None, float | None]
Column = ColumnElement[Any]

FEW = 60_000
"""So many contours can be read from an index and sorted in a few milliseconds."""
FEW_IN_REGION = 3000
"""Fewer, since each of these is read from the table."""
FEW_IMAGES = 2000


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


def named(pattern: str) -> Column:
    """`*` stands for any text and `?` for any one character."""
    if not {"*", "?"} & set(pattern):
        return images.c.name == pattern
    escapes = {"\\": "\\\\", "%": "\\%", "_": "\\_", "*": "%", "?": "_"}
    return images.c.name.like(pattern.translate(str.maketrans(escapes)))


def conditions(wanted: ContourFilter, batch: Any, source: FromClause = contours) -> list[Column]:
    c = source.c
    found = [c.batch_id == batch]
    if wanted.name is not None:
        ids = select(images.c.id).where(images.c.batch_id == batch, named(wanted.name))
        found.append(c.image_id.in_(ids.correlate_except(images)))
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


def candidates(db: Connection, wanted: ContourFilter) -> FromClause:
    """The contours of every batch that the regions let through if those are few, or else all.

    The operators on boxes allow a millionth of a pixel, so `conditions` still apply.
    """
    regions = [
        contour_bounds.bool_op(operator)(box(*region))
        for operator, region in (("&&", wanted.overlaps), ("<@", wanted.within))
        if region
    ]
    if regions and _at_most(db, FEW_IN_REGION, *regions):
        return select(contours).where(*regions).cte().prefix_with("MATERIALIZED")
    return contours


def is_narrow(db: Connection, wanted: ContourFilter, sort_key: str) -> bool:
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
