"""The barrier after each scale's runs, and the choice of the next scale's priors."""

from collections.abc import Mapping, Sequence

from rimline import pipeline
from rimline.contour import Contour, Result, contours_to_bytes
from rimline.pipeline import Candidates
from rimline_store import jobs
from rimline_workers.finishing import finish
from rimline_workers.job import Job, JobGoneError, Step


def fan_out(job: Job, scale: int, priors: Sequence[Contour]) -> Step:
    """Opens a scale's P + 1 runs. The first message stays in this process, which has the graph."""
    process = job.process
    own, *others = process.sender.pack(range(len(priors) + 1), job.seconds_a_run)
    if others:
        with process.timed("exchange"):
            job.share_graphs(scale)
            shared = contours_to_bytes(priors)
            if not process.sql(jobs.open_scale, job.id, scale, shared, len(priors) + 1):
                raise JobGoneError
            process.sender.group(process.model.version, job.id, scale, others)
    return Step(scale, priors, own)


def aggregate(job: Job, step: Step, runs: Mapping[int, Candidates]) -> Step | None:
    """Hands in runs. Whoever hands in a scale's last opens the next scale or ends the image."""
    process, found = job.process, list(runs.values())
    if len(runs) <= len(step.priors):  # Else this process holds them all, and waits for no one.
        with process.timed("exchange"):
            packed = {number: run.to_bytes() for number, run in runs.items()}
            if not process.sql(jobs.record_runs, job.id, step.scale, packed):
                process.sql(jobs.release, job.id, process.lease)
                return None
            others = process.sql(jobs.other_runs, job.id, step.scale, list(runs))
            found += map(Candidates.from_bytes, others)
        if len(found) <= len(step.priors):
            raise JobGoneError
    graph = job.graph(step.scale)
    with process.timed("select"):
        contours = pipeline.select(graph, found, job.options, process.model, step.priors)
    if not graph.final:
        return fan_out(job, step.scale + 1, contours)
    finish(job, Result("", *graph.size, contours))
    return None
