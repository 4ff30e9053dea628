"""An index of the images that have their contours and wait only for scores."""

from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.execute(
        "CREATE INDEX images_to_score ON images (batch_id, id) "
        "WHERE state = 'pending' AND points IS NOT NULL"
    )
