"""A batch's life: opening, progress, cancelling, retrying and deleting."""

from dataclasses import asdict
from functools import cache
from typing import Any

import orjson
from sqlalchemy import Connection, Row, Select, case, func, literal_column, select, text
from sqlalchemy.dialects.postgresql import insert

from rimline.options import Options
from rimline_store.errors import ConflictError, NotFoundError
from rimline_store.files import digest
from rimline_store.tables import batches, images, jobs, workers

WAKE_CHANNEL = "rimline_work"


def wake_dispatchers(db: Connection) -> None:
    db.execute(text(f"NOTIFY {WAKE_CHANNEL}"))


def open_batch(
    db: Connection, name: str, options: Options, model: str, boundaries: str | None
) -> int:
    """The id of the batch of this name, which is made unless it exists."""
    wanted = {"options": asdict(options), "model": model, "boundaries": boundaries}
    recipe = digest(orjson.dumps(wanted, option=orjson.OPT_SORT_KEYS))[:32]
    named = select(batches).where(batches.c.name == name, ~batches.c.deleting)
    while (batch := db.execute(named).first()) is None:
        db.execute(
            insert(batches).values(name=name, recipe=recipe, **wanted).on_conflict_do_nothing()
        )
    for field, value in wanted.items():
        if getattr(batch, field) != value:
            advice = "use another name, or ask for the same"
            raise ConflictError(f"batch {name} exists and differs in its {field}: {advice}")
    return int(batch.id)


@cache
def _with_workers() -> Select[Any]:
    """Those with the batch's model, or failing that any, while it has images only to score."""
    alive = select(func.count()).where(workers.c.due > func.now())
    own = alive.where(workers.c.model == batches.c.model).scalar_subquery()
    to_score = select(images.c.id).where(
        images.c.batch_id == batches.c.id,
        images.c.state == literal_column("'pending'"),  # As the index puts it.
        images.c.points.is_not(None),
    )
    others = case((to_score.offset(0).exists(), alive.scalar_subquery()), else_=0)
    return select(batches, func.coalesce(func.nullif(own, 0), others).label("workers"))


def get_batch(db: Connection, batch_id: int) -> Row[Any]:
    return _found(db, _with_workers(), batch_id)


def _found(db: Connection, query: Select[Any], batch_id: int) -> Row[Any]:
    if (batch := db.execute(query.where(batches.c.id == batch_id)).first()) is None:
        raise NotFoundError(f"there is no batch {batch_id}: `rimline status` lists them")
    return batch


def check_intact(db: Connection, batch_id: int) -> None:
    """Raises if the batch is being deleted, so that no export passes for whole when it is not."""
    if _found(db, select(batches.c.deleting), batch_id).deleting:
        raise NotFoundError(f"batch {batch_id} has been deleted")


def list_batches(
    db: Connection, name: str | None, before: int | None, limit: int
) -> list[Row[Any]]:
    """Newest first."""
    query = _with_workers().order_by(batches.c.id.desc()).limit(limit)
    if name is not None:
        query = query.where(batches.c.name == name, ~batches.c.deleting)
    if before is not None:
        query = query.where(batches.c.id < before)
    return list(db.execute(query))


def cancel_batch(db: Connection, batch_id: int) -> None:
    """Stops what is pending and keeps what is done."""
    # Two commits: a worker locks a job and then its image, so nothing may hold them in reverse.
    pending = (images.c.batch_id == batch_id) & (images.c.state == "pending")
    db.execute(images.update().where(pending).values(state="cancelled"))
    db.execute(jobs.delete().where(jobs.c.batch_id == batch_id))


def retry_batch(db: Connection, batch_id: int) -> None:
    """Makes the failed and the cancelled images pending again."""
    db.execute(
        images.update()
        .where(
            images.c.batch_id == batch_id,
            images.c.state.in_(["failed", "cancelled"]),
            images.c.file.is_not(None),
        )
        .values(state="pending", failure=None, finished_at=None)
    )
    wake_dispatchers(db)


def delete_batch(db: Connection, batch_id: int) -> None:
    """Frees the name at once. `cleanup` then removes the rows and the files."""
    db.execute(batches.update().where(batches.c.id == batch_id).values(deleting=True))
    db.execute(jobs.delete().where(jobs.c.batch_id == batch_id))
