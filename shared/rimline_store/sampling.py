"""A look at evenly spaced images, which costs the same however many are stored.

TABLESAMPLE would not: it draws a lot for each of the table's pages.
"""

from sqlalchemy import ARRAY, BigInteger, Connection, bindparam, func, select, true

from rimline_store.filters import ContourFilter, by_figures
from rimline_store.tables import image_contours, images

SAMPLED_IMAGES = 100
WITNESSES = 5
"""An image's contours are alike, so matches in fewer images than this may be chance."""
MARGIN = 2
SMALL_STORE = 30_000
"""Among fewer images, a sample costs as much as the counts that it spares."""

_SPAN = select(func.min(images.c.id), func.max(images.c.id))
_IDS = func.unnest(bindparam("ids", type_=ARRAY(BigInteger))).table_valued("id").render_derived()
_SAMPLE = _IDS.join(images, images.c.id == _IDS.c.id).join(image_contours, true())


def clearly_exceeds(db: Connection, wanted: ContourFilter, rows: int) -> bool:
    """Whether far more than so many contours pass, under any name. False where in doubt."""
    first, last = db.execute(_SPAN).one()
    if first is None or last - first < SMALL_STORE:
        return False
    step = (last - first) // SAMPLED_IMAGES + 1
    query = select(func.count(), func.count(_IDS.c.id.distinct())).select_from(_SAMPLE)
    query = query.where(*by_figures(wanted, image_contours))
    if wanted.batch is not None:
        query = query.where(images.c.batch_id == wanted.batch)
    matches, witnesses = db.execute(query, {"ids": list(range(first, last, step))}).one()
    return bool(witnesses >= WITNESSES and matches * step > MARGIN * rows)
