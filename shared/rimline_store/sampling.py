"""A look at evenly spaced images, which costs the same however many are stored.

TABLESAMPLE would not: it draws a lot for each of the table's pages.
"""

from sqlalchemy import ARRAY, BigInteger, Connection, bindparam, func, select, true

from rimline_store.filters import ContourFilter, by_figures
from rimline_store.tables import contours, images

SAMPLED_IMAGES = 100
WITNESSES = 5
"""An image's contours are alike, so matches in fewer images than this may be chance."""
MARGIN = 2
SMALL_STORE = 30_000
"""Among fewer images, a sample costs as much as the counts that it spares."""

_SPAN = select(func.min(images.c.id), func.max(images.c.id))
_IDS = func.unnest(bindparam("ids", type_=ARRAY(BigInteger))).table_valued("id").render_derived()
# OFFSET keeps this a look-up, where it could become a join.
_SAMPLE = (
    select(contours)
    .join(images, (contours.c.batch_id == images.c.batch_id) & (contours.c.image_id == images.c.id))
    .where(images.c.id == _IDS.c.id)
    .offset(0)
    .lateral()
)


def clearly_exceeds(db: Connection, wanted: ContourFilter, rows: int) -> bool:
    """Whether far more than so many contours pass, under any name. False where in doubt."""
    first, last = db.execute(_SPAN).one()
    if first is None or last - first < SMALL_STORE:
        return False
    step = (last - first) // SAMPLED_IMAGES + 1
    query = select(func.count(), func.count(_IDS.c.id.distinct())).join_from(_IDS, _SAMPLE, true())
    query = query.where(*by_figures(wanted, _SAMPLE))
    if wanted.batch is not None:
        query = query.where(_SAMPLE.c.batch_id == wanted.batch)
    matches, witnesses = db.execute(query, {"ids": list(range(first, last, step))}).one()
    return bool(witnesses >= WITNESSES and matches * step > MARGIN * rows)
