"""An index for queries by region."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute(
        "CREATE INDEX contours_by_bounds ON contours "
        "USING spgist (box(point(x0, y0), point(x1, y1)))"
    )
