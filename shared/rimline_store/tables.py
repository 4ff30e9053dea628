"""The tables. `migrations/` builds them, and a test fails when the two differ.

An image is `pending` until its one final statement. While it is being worked on it also has a row
in `jobs`. The tables of work in flight are UNLOGGED: they cost no write-ahead log, and a crash of
Postgres empties them together, which leaves their images plainly pending.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    ColumnElement,
    Computed,
    DateTime,
    Double,
    ForeignKey,
    Identity,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    func,
    select,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

FIGURES = ("score", "error", "area")

metadata = MetaData()


def _required(name: str, kind: Any, default: Any = None) -> Column[Any]:
    return Column(name, kind, nullable=False, server_default=default)


def _part_of(name: str, parent: str, *, key: bool = True) -> Column[Any]:
    return Column(name, ForeignKey(parent, ondelete="CASCADE"), primary_key=key, nullable=False)


def box(x0: Any, y0: Any, x1: Any, y1: Any) -> ColumnElement[Any]:
    return func.box(func.point(x0, y0), func.point(x1, y1))


batches = Table(
    "batches",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    _required("name", Text),
    _required("options", JSONB),
    _required("model", Text),
    Column("boundaries", Text),  # The cues of its boundary maps, if it has any.
    _required("recipe", Text),  # A digest of the three columns above.
    _required("deleting", Boolean, "false"),
    _required("created_at", DateTime(timezone=True), func.now()),
    # A trigger keeps these counts of images, so that progress costs the same at any size.
    *(_required(count, BigInteger, "0") for count in ("pending", "done", "failed", "cancelled")),
    # An index on `pending` itself would be rewritten for every image.
    Column(
        "running", Boolean, Computed("((pending > 0) AND (NOT deleting))", True), nullable=False
    ),
    Index("batches_running", "model", postgresql_where=text("running")),
    Index("batches_deleting", "id", postgresql_where=text("deleting")),
    Index("batches_by_name", "name", unique=True, postgresql_where=text("NOT deleting")),
)

images = Table(
    "images",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("batch_id", ForeignKey("batches.id"), nullable=False),
    _required("name", Text(collation="C")),
    Column("file", Text(collation="C")),  # SHA-256. NULL if the file was refused or unreadable.
    Column("truth", Text(collation="C")),  # SHA-256 of the ground truth.
    _required("recipe", Text),
    _required("state", Text),
    Column("failure", Text),
    Column("truth_failure", Text),  # Bad truth costs an image its scores, not its contours.
    Column("width", Integer),
    Column("height", Integer),
    Column("points", LargeBinary),  # All contours' vertices: see `outlines`. NULL until extracted.
    Column("score", Double),  # This and `error` are the first contour's.
    Column("error", Double),
    Column("best_of_5", Double),
    Column("best_of_20", Double),
    Column("finished_at", DateTime(timezone=True)),
    UniqueConstraint("batch_id", "name", name="images_by_name"),
    CheckConstraint("state IN ('pending', 'done', 'failed', 'cancelled')", name="known_state"),
    CheckConstraint("(state = 'failed') = (failure IS NOT NULL)", name="failure_has_cause"),
    CheckConstraint("state <> 'done' OR points IS NOT NULL", name="done_has_result"),
    CheckConstraint("state = 'failed' OR file IS NOT NULL", name="work_has_file"),
    Index("images_by_batch", "batch_id", "id"),
    Index("images_pending", "batch_id", "id", postgresql_where=text("state = 'pending'")),
    Index(
        "images_to_score",
        *("batch_id", "id"),
        postgresql_where=text("state = 'pending' AND points IS NOT NULL"),
    ),
    Index("images_failed", "batch_id", "id", postgresql_where=text("state = 'failed'")),
    Index("images_by_file", "file"),
    Index("images_extracted", "file", "recipe", postgresql_where=text("points IS NOT NULL")),
    Index("images_by_truth", "truth", postgresql_where=text("truth IS NOT NULL")),
    *(
        Index(
            f"images_by_{key}", "batch_id", key, "id", postgresql_where=text(f"{key} IS NOT NULL")
        )
        for key in ("score", "error")
    ),
)

contours = Table(
    "contours",
    metadata,
    # No foreign key, which Postgres would check for each of twenty rows: contours are written
    # and deleted only by the statements that write and delete their image.
    Column("batch_id", BigInteger, primary_key=True),
    Column("image_id", BigInteger, primary_key=True),
    Column("rank", SmallInteger, primary_key=True),
    _required("is_distinct", Boolean),
    _required("first_vertex", Integer),
    _required("vertices", Integer),
    *(_required(name, Double) for name in ("score", "area", "x0", "y0", "x1", "y1")),
    *(Column(name, Double) for name in ("error", "missed", "excess", "iou")),
    # Each holds every column that a query filters by, so that filtering reads no table.
    *(
        Index(
            f"{prefix}contours_by_{key}",
            *("batch_id", key, "image_id", "rank"),
            postgresql_where=text(f"{key} IS NOT NULL{condition}"),
            postgresql_include=[
                *(other for other in FIGURES if other != key),
                *("is_distinct", "x0", "y0", "x1", "y1"),
            ],
        )
        for key in FIGURES
        for prefix, condition in (("", ""), ("leading_", " AND (rank = 1 OR is_distinct)"))
    ),
)
contour_bounds = box(*contours.c["x0", "y0", "x1", "y1"])
# GiST's groups of such large, overlapping boxes rule out too little of what lies within a region.
Index("contours_by_bounds", contour_bounds, postgresql_using="spgist")
# To follow `images` in a query. OFFSET keeps it a look-up, where it could become any kind of join.
image_contours = (
    select(contours)
    .where(contours.c.batch_id == images.c.batch_id, contours.c.image_id == images.c.id)
    .correlate(images)
    .offset(0)
    .lateral()
)

boundary_maps = Table(
    "boundary_maps",
    metadata,
    _part_of("image_id", "images.id"),
    _required("png", LargeBinary),
    Column("counts", ARRAY(Double)),  # Matches with the ground truth, at each threshold.
)

unused_files = Table(
    "unused_files", metadata, Column("file", Text(collation="C"), primary_key=True)
)

counters = Table(
    "counters", metadata, Column("name", Text, primary_key=True), _required("value", Double)
)

jobs = Table(
    "jobs",
    metadata,
    # Each attempt has a new id, which makes the messages of earlier attempts harmless.
    Column("id", Uuid(as_uuid=False), primary_key=True, server_default=func.gen_random_uuid()),
    _part_of("image_id", "images.id", key=False),
    _required("batch_id", BigInteger),
    _required("model", Text),
    _required("attempt", Integer, "1"),
    _required("active", Integer, "0"),  # Messages that were started and have not ended.
    _required("resends", Integer, "0"),
    _required("due", DateTime(timezone=True)),  # The end of the lease.
    Column("scale", Integer),  # 0 is the coarsest. NULL until runs are sent out.
    Column("priors", LargeBinary),
    Column("runs", Integer),
    Column("remaining", Integer),
    UniqueConstraint("image_id", name="one_job_an_image"),
    prefixes=["UNLOGGED"],
)

graphs = Table(
    "graphs",
    metadata,
    _part_of("job_id", "jobs.id"),
    Column("scale", Integer, primary_key=True),
    _required("graph", LargeBinary),
    prefixes=["UNLOGGED"],
)

runs = Table(
    "runs",
    metadata,
    _part_of("job_id", "jobs.id"),
    Column("scale", Integer, primary_key=True),
    Column("prior", Integer, primary_key=True),  # From 1; 0 is the run with no prior.
    _required("candidates", LargeBinary),
    prefixes=["UNLOGGED"],
)

workers = Table(
    "workers",
    metadata,
    Column("host", Text, primary_key=True),
    Column("pid", Integer, primary_key=True),
    _required("model", Text),
    _required("due", DateTime(timezone=True)),
    prefixes=["UNLOGGED"],
)

tickets = Table(
    "tickets",
    metadata,
    Column("ticket", Text, primary_key=True),
    _required("due", DateTime(timezone=True)),
    prefixes=["UNLOGGED"],
)
