"""Autovacuum comes for a new batch's contours, however many older ones are stored.

By default it waits for a table to grow by a tenth to analyse it, and by a fifth to vacuum it.
Until then Postgres takes the new batch to be empty, and its queries read the table as well as an
index. Analysing costs the same at any size. Vacuuming reads all of the index of bounds, so it
still waits for a share.
"""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE contours SET (
            autovacuum_analyze_scale_factor = 0, autovacuum_analyze_threshold = 10000,
            autovacuum_vacuum_insert_scale_factor = 0.01
        )
    """)
