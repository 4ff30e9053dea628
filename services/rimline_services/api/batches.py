"""Routes for a batch's life."""

import asyncio
import logging
import time
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import Row

from rimline.options import Options
from rimline_services.api.operations import default_model
from rimline_services.api.service import PathId, Service, Shared
from rimline_services.schemas import (
    Batch,
    BoundaryScores,
    Evaluation,
    Id,
    Limit,
    Mean,
    Name,
    NewBatch,
    Page,
)
from rimline_store import activity, batches

LONGEST_WAIT = 30
SECONDS_A_PENDING_IMAGE = 0.004

router = APIRouter(prefix="/api/batches", tags=["batches"])
log = logging.getLogger(__name__)


def _described(row: Row[Any]) -> Batch:
    reasons = {"deleting": row.deleting, "running": row.pending, "cancelled": row.cancelled}
    state = next((state for state, reason in reasons.items() if reason), "finished")
    total = row.pending + row.done + row.failed + row.cancelled
    return Batch.model_validate({**row._asdict(), "state": state, "total": total})


def _current(service: Service, batch_id: int) -> Batch:
    with service.engine.connect() as db:
        return _described(batches.get_batch(db, batch_id))


@router.post("")
def open_batch(service: Shared, wanted: NewBatch) -> Batch:
    """Make a batch, or get the one that has this name and these options."""
    options = Options.of(wanted.preset, **dict(wanted.options or {}))
    with service.engine.connect() as db:
        model = wanted.model or default_model(service, activity.live_workers(db))
        batch_id = batches.open_batch(db, wanted.name, options, model, wanted.boundaries)
    return _current(service, batch_id)


@router.get("")
def list_batches(
    service: Shared, name: Name | None = None, after: Id | None = None, limit: Limit = 100
) -> Page[Batch]:
    """Batches with their progress, newest first."""
    with service.engine.connect() as db:
        rows = batches.list_batches(db, name, after, limit + 1)
    following = str(rows[limit - 1].id) if len(rows) > limit else None
    return Page(items=[_described(row) for row in rows[:limit]], next=following)


@router.get("/{batch_id}")
async def get_batch(
    service: Shared, batch_id: PathId, wait: Annotated[float, Query(ge=0, le=LONGEST_WAIT)] = 0
) -> Batch:
    """A batch's progress: at once, or as soon as it stops running within `wait` seconds."""
    start = time.monotonic()
    while True:
        batch = await run_in_threadpool(_current, service, batch_id)
        waited = time.monotonic() - start
        if batch.state != "running" or waited >= wait:
            return batch
        pause = max(SECONDS_A_PENDING_IMAGE * batch.pending, waited / 20)
        await asyncio.sleep(min(pause, wait - waited))


@router.post("/{batch_id}/cancel")
def cancel_batch(service: Shared, batch_id: PathId) -> Batch:
    """Stop the pending images. Finished ones keep their results."""
    with service.engine.connect() as db:
        batches.cancel_batch(db, batch_id)
    log.info("batch=%d cancelled", batch_id)
    return _current(service, batch_id)


@router.post("/{batch_id}/retry")
def retry_batch(service: Shared, batch_id: PathId) -> Batch:
    """Queue the failed and the cancelled images again."""
    with service.engine.connect() as db:
        batches.retry_batch(db, batch_id)
    return _current(service, batch_id)


@router.delete("/{batch_id}", status_code=202)
def delete_batch(service: Shared, batch_id: PathId) -> Batch:
    """Delete a batch with its results and its files. It is `deleting` until they are gone."""
    batch = _current(service, batch_id)
    with service.engine.connect() as db:
        batches.delete_batch(db, batch_id)
    log.info("batch=%d is being deleted", batch_id)
    return batch.model_copy(update={"state": "deleting"})


@router.get("/{batch_id}/evaluation")
def evaluate_batch(service: Shared, batch_id: PathId) -> Evaluation:
    """Mean errors with 95% confidence intervals, and the boundary maps' F-measures."""
    from rimline.evaluation.statistics import Estimate
    from rimline_store import evaluation

    with service.engine.connect() as db:
        has_maps = batches.get_batch(db, batch_id).boundaries
        moments = evaluation.error_moments(db, batch_id)._asdict()
        counts = evaluation.boundary_counts(db, batch_id) if has_maps else []
        answer = Evaluation(images=0, truth_failures=evaluation.count_truth_failures(db, batch_id))
    if moments["scored"]:
        answer.images = moments["images"]
        for name in evaluation.MEASURES:
            estimate = Estimate(moments[name], moments[f"{name}_deviation"], answer.images)
            setattr(answer, name, Mean(mean=estimate.mean, margin=estimate.margin))
    if counts:
        from rimline.evaluation.boundary_scores import summarize_boundaries

        summary = summarize_boundaries(counts)
        answer.boundaries = BoundaryScores.model_validate(summary, from_attributes=True)
    return answer
