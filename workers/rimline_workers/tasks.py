"""The two tasks: preparing an image's graphs, and the grouping runs of one message."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rimline import pipeline
from rimline.contour import contours_from_bytes
from rimline.errors import RimlineError
from rimline_store import jobs, results
from rimline_store.database import OUTAGES
from rimline_store.errors import StorageError
from rimline_store.logs import first_line
from rimline_workers.aggregator import aggregate, fan_out
from rimline_workers.finishing import finish
from rimline_workers.job import Job, JobGoneError, Step
from rimline_workers.process import Process

OUTAGE_PAUSE = 0.5
"""Else one worker that is cut off would take, and drop, the messages of all the others."""

log = logging.getLogger(__name__)


def prepare(process: Process, job_id: str) -> None:
    with _through_outages(process, job_id):
        if row := process.sql(jobs.claim_image, job_id, process.model.version, process.lease):
            process.count("tasks:prepare")
            with _working_on(job := Job(process, row)):
                if not _reuse(job):
                    _build_graphs(job)
                    _carry_on(job, fan_out(job, 0, []))


def group(process: Process, job_id: str, scale: int, numbers: Sequence[int]) -> None:
    with _through_outages(process, job_id):
        if row := process.sql(jobs.claim_runs, job_id, scale, process.model.version, process.lease):
            process.count("tasks:group")
            with _working_on(job := Job(process, row)):
                _carry_on(job, Step(scale, contours_from_bytes(row.priors), numbers))


def _reuse(job: Job) -> bool:
    """Finishes with the contours that this file already has under the same options and model."""
    process, twin = job.process, job.row.twin
    if twin is None or (result := process.sql(results.extracted, twin)) is None:
        return False
    finish(job, result, process.sql(results.boundary_map, twin) if job.row.boundaries else None)
    return True


def _build_graphs(job: Job) -> None:
    with job.process.timed("load"):
        photo = pipeline.load(job.process.files.get(job.row.file), job.options)
    with job.process.timed("prepare"):
        job.keep_graphs(pipeline.prepare(photo, job.options, job.process.model))


def _carry_on(job: Job, step: Step | None) -> None:
    """Does a message's runs, then the first message of each scale that this process opens."""
    while step:
        graph, priors = job.graph(step.scale), [None, *step.priors]
        start = time.thread_time()
        with job.process.timed("group"):
            runs = {
                number: pipeline.group(graph, priors[number], job.options, job.process.model)
                for number in step.numbers
            }
        if step.priors:  # A scale's lone free run takes some twenty times a guided one's time.
            job.seconds_a_run = (time.thread_time() - start) / len(runs)
        job.process.count(f"runs:{job.options.method}", len(runs))
        step = aggregate(job, step, runs)


@contextmanager
def _through_outages(process: Process, job_id: str) -> Iterator[None]:
    """An outage of Postgres or of the file store fails nothing: the image starts again."""
    try:
        yield
    except (*OUTAGES, StorageError) as error:
        log.warning("job=%s interrupted: %s", job_id, first_line(error))
        process.interrupted.append(job_id)
        process.count("retries:outage")
        time.sleep(OUTAGE_PAUSE)


@contextmanager
def _working_on(job: Job) -> Iterator[None]:
    """Holds the job's lease. Whatever the image itself causes fails that image alone."""
    job.process.job = job.id
    try:
        yield
    except JobGoneError:
        log.info("%s was cancelled or restarted", job)
    except (*OUTAGES, StorageError):
        log.info("%s job=%s will start again", job, job.id)
        raise
    except Exception as error:
        expected = isinstance(error, RimlineError)
        cause = str(error) if expected else f"internal error, please report it: {error!r}"
        log.warning("%s failed: %r", job, cause, exc_info=not expected)
        job.process.sql(results.fail, job.id, cause)
        job.process.count("images:failed")
    finally:
        job.process.job = None
