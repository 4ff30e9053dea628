"""Adding images and ground truth to a batch: files first, then rows, then the acknowledgement."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson
from sqlalchemy import Engine, Row, text

from rimline_store.batches import wake_dispatchers
from rimline_store.database import Lock, lock, transaction
from rimline_store.errors import BacklogError, ConflictError, NotFoundError
from rimline_store.files import FileStore


@dataclass(frozen=True)
class Entry:
    """An image by its file's digest, or why there is no file, or new truth for a stored image."""

    name: str
    file: str | None = None
    truth: str | None = None
    failure: str | None = None


@dataclass
class Receipt:
    added: int = 0
    known: int = 0
    refused: list[dict[str, str]] = field(default_factory=list)


OPEN_BATCH = text("""
    SELECT recipe, (SELECT coalesce(sum(pending), 0) FROM batches WHERE running) AS backlog
    FROM batches WHERE id = :batch AND NOT deleting
""")

# Two uploads to one batch take turns, so that each sees the names that the other has added.
TAKE_TURN = text("SELECT pg_advisory_xact_lock(1, CAST(:batch % 2147483647 AS int))")

# In one pass, not a look-up for each: in a new batch, each of those could read all of its images.
NAMED = text("""
    SELECT id, name, file, truth, failure, points IS NOT NULL AS extracted FROM images
    WHERE batch_id = :batch AND name = ANY (CAST(:names AS text[]))
""")

INSERT = text("""
    INSERT INTO images (batch_id, recipe, name, file, truth, failure, state)
    SELECT :batch, :recipe, name, file, truth, failure,
           CASE WHEN failure IS NULL THEN 'pending' ELSE 'failed' END
    FROM json_to_recordset(CAST(:entries AS json))
        AS entry (name text, file text, truth text, failure text)
""")

# An image that keeps its `points` is only scored again: see `jobs.claim_image`.
REVISE = text("""
    UPDATE images SET file = entry.file, truth = entry.truth, failure = entry.failure,
        state = CASE WHEN entry.failure IS NULL THEN 'pending' ELSE 'failed' END,
        error = NULL, best_of_5 = NULL, best_of_20 = NULL, truth_failure = NULL
    FROM json_to_recordset(CAST(:entries AS json))
        AS entry (id bigint, file text, truth text, failure text)
    WHERE images.id = entry.id
""")

# Not a part of `REVISE`, which would miss the rows of a worker whose commit it had waited for.
FORGET_SCORES = text("""
    WITH contour AS (
        UPDATE contours SET error = NULL, missed = NULL, excess = NULL, iou = NULL
        WHERE batch_id = :batch AND image_id = ANY (CAST(:images AS bigint[])) AND error IS NOT NULL
    )
    UPDATE boundary_maps SET counts = NULL WHERE image_id = ANY (CAST(:images AS bigint[]))
""")

RELEASE = text("""
    INSERT INTO unused_files SELECT unnest(CAST(:digests AS text[])) ON CONFLICT DO NOTHING
""")


def add_images(
    engine: Engine,
    store: FileStore,
    batch_id: int,
    entries: Sequence[Entry],
    files: Mapping[str, bytes],
    max_backlog: int,
) -> Receipt:
    """Stores `files`, given by their digests, and records the entries. Safe to repeat."""
    store.check()  # No worker would find a file that went to an unmounted or misspelled store.
    with transaction(engine) as db:
        lock(db, Lock.FILES, shared=True)  # No file is deleted between its check and its row.
        db.execute(TAKE_TURN, {"batch": batch_id})
        if (batch := db.execute(OPEN_BATCH, {"batch": batch_id}).first()) is None:
            raise NotFoundError(f"there is no batch {batch_id}")
        names = [entry.name for entry in entries]
        stored = {row.name: row for row in db.execute(NAMED, {"batch": batch_id, "names": names})}
        receipt, new, revised = _sort(entries, stored)
        if new and batch.backlog >= max_backlog:
            raise BacklogError(f"{batch.backlog} images are waiting; the limit is {max_backlog}")

        used = {sha for entry in new + revised for sha in (entry.file, entry.truth) if sha}
        kept = {stored[entry.name].file for entry in revised}
        if absent := store.missing(used - files.keys() - kept):
            raise ConflictError(f"the file with SHA-256 {min(absent)} is neither sent nor stored")
        again = {sha for row in stored.values() for sha in (row.file, row.truth) if sha in files}
        lost = store.missing(again - used)
        store.put({sha: files[sha] for sha in (*used & files.keys(), *lost)})

        if revised:
            changes = [{**vars(entry), "id": stored[entry.name].id} for entry in revised]
            db.execute(REVISE, {"entries": orjson.dumps(changes).decode()})
            before = [stored[entry.name] for entry in revised]
            if scored := [image.id for image in before if image.truth]:
                db.execute(FORGET_SCORES, {"batch": batch_id, "images": scored})
            old = {sha for image in before for sha in (image.file, image.truth)}
            db.execute(RELEASE, {"digests": list(old - used - {None})})
        if new:
            rows = orjson.dumps(new).decode()
            db.execute(INSERT, {"batch": batch_id, "recipe": batch.recipe, "entries": rows})
        wake_dispatchers(db)
    return receipt


def _sort(
    entries: Sequence[Entry], stored: Mapping[str, Row[Any]]
) -> tuple[Receipt, list[Entry], list[Entry]]:
    """The new entries and those that change a stored image. A name never changes its photo."""
    receipt = Receipt()
    new: dict[str, Entry] = {}
    revised: dict[str, Entry] = {}
    for entry in entries:
        earlier = new.get(entry.name) or revised.get(entry.name)
        held: Any = earlier or stored.get(entry.name)
        brings_image = bool(entry.file or entry.failure)
        cause = None
        if held is None and brings_image:
            new[entry.name] = entry
            receipt.added += 1
        elif held is None:
            cause = "the batch has no image of this name"
        elif not earlier and held.failure and brings_image and not held.extracted:
            truth = entry.truth or held.truth
            revised[entry.name] = Entry(entry.name, entry.file, truth, entry.failure)
            receipt.known += 1
        elif brings_image and entry.file != held.file:
            cause = entry.failure or "the batch already has a different file of this name"
        else:
            if not earlier and held.file and entry.truth not in (None, held.truth):
                revised[entry.name] = Entry(entry.name, held.file, entry.truth)
            receipt.known += 1
        if cause:
            receipt.refused.append({"name": entry.name, "cause": cause})
    return receipt, list(new.values()), list(revised.values())
