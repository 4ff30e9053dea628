"""Sending, following and saving a batch, with progress and failures on the terminal."""

import sys
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic
from typing import Any

from rimline.contour import Result
from rimline.errors import RimlineError
from rimline.exports.saving import save, save_files
from rimline.exports.streams import FileNames
from rimline.options import Options
from rimline.photos.sources import count, walk
from rimline_services.cli.common import Output
from rimline_services.cli.terminal import Progress, Tally, say
from rimline_services.client import Client, Submission
from rimline_services.schemas import Batch, Status

STALLED_SECONDS = 20
UNEXPLAINED_SECONDS = 120
UNEXPLAINED = (
    "No image has ended for two minutes. Unless they are that slow, see the logs: "
    "the workers or the dispatcher may have lost Redis or the image store"
)


@dataclass(frozen=True)
class Part:
    """What to write of a batch. One with a chosen name may hold earlier runs' photos and truth."""

    batch: Batch
    names: frozenset[str] | None = None
    """None is all of them."""
    refused: Mapping[str, str] = field(default_factory=dict)
    """Names under which the batch has another photo than the one sent, with the causes."""
    with_truth: Container[str] | None = None
    """The images whose errors are wanted. None is all of them."""

    @property
    def total(self) -> int:
        return self.batch.total if self.names is None else len(self.names)

    def holds(self, name: str) -> bool:
        return (self.names is None or name in self.names) and name not in self.refused


def part_sent(batch: Batch, submission: Submission, paths: list[Path]) -> Part:
    if submission.added + submission.known == batch.total:
        return Part(batch, with_truth=submission.with_truth)
    names = frozenset(source.name for source in walk(paths))
    return Part(batch, names, submission.refused, submission.with_truth)


def _unscored(result: Result) -> Result:
    if all(contour.error is None for contour in result.contours):
        return result
    return replace(result, contours=[replace(contour, error=None) for contour in result.contours])


def send(
    client: Client, paths: list[Path], options: Options, tally: Tally, **choices: Any
) -> Submission:
    with Progress("Uploading", count(paths)) as progress:
        submission = client.submit(
            paths, options, progress=progress.update, passed_over=tally.pass_over, **choices
        )
    report(submission, tally)
    return submission


def report(submission: Submission, tally: Tally) -> None:
    tally.warn(submission.notes)
    for problem in submission.problems:
        tally.fail(problem)


def obstacle(status: Status, batch: Batch | None = None) -> str | None:
    """Why nothing is being done, if that is so."""
    if not status.workers:
        return "No worker is alive: start one with `rimline worker`"
    if batch and not batch.workers and batch.model not in status.workers:
        return (
            f"No worker has model {batch.model}; the live ones have {', '.join(status.workers)}. "
            "To use those, cancel the batch and submit its photos under a new name"
        )
    return None if status.dispatchers else "No dispatcher is alive: start `rimline dispatcher`"


def follow(client: Client, batch: Batch) -> Batch:
    """Waits for a batch, and says why if it stands still."""
    moved, pending, told = monotonic(), batch.pending, None

    def show(current: Batch) -> None:
        nonlocal moved, pending, told
        progress.update(current.total - current.pending, current.total)
        if current.pending != pending:
            moved, pending, told = monotonic(), current.pending, None
        elif (still := monotonic() - moved) > STALLED_SECONDS:
            reason = obstacle(client.status(), current)
            if not reason and still > UNEXPLAINED_SECONDS:
                reason = UNEXPLAINED
            if reason and reason != told:
                say(told := reason)

    with Progress("Extracting", batch.total) as progress:
        return client.wait(batch, show)


def write_results(
    client: Client, part: Part, output: Output, tally: Tally, inputs: Sequence[Path] = ()
) -> None:
    image_id, to_terminal = 0, output.path is None and sys.stdout.isatty()

    def results() -> Iterator[Result]:
        nonlocal image_id
        with Progress("Writing", part.batch.total, shown=not to_terminal) as progress:
            for record, result in client.packed_results(part.batch):
                if cause := part.refused.get(record.name):
                    yield Result(record.name, failure=cause)
                elif part.holds(record.name):
                    scored = part.with_truth is None or record.name in part.with_truth
                    if record.failure:
                        tally.fail(f"{record.name}: {record.failure}")
                    elif scored and record.truth_failure:
                        tally.fail(record.truth_failure)
                    image_id = record.id
                    yield result if scored else _unscored(result)
                progress.advance()

    notes = save(results(), output.export, output.path, lambda _: client.photo(image_id), inputs)
    tally.warn(notes)


def write_maps(client: Client, part: Part, folder: Path, inputs: Sequence[Path] = ()) -> None:
    if not (batch := part.batch).boundaries:
        raise RimlineError(f"{batch.name} has no boundary maps: submit it with --boundaries CUES")
    names = FileNames(".png")
    mapped = (i for i in client.images(batch) if i.has_boundary_map and part.holds(i.name))
    files = ((names.claim(image.name), client.boundary_map(image.id)) for image in mapped)
    save_files(files, folder, ".png", inputs)
