"""The work behind `rimline boundaries`."""

from collections.abc import Generator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import typer

from rimline.arrays import Array
from rimline.boundary_maps import boundaries_with
from rimline.errors import RimlineError
from rimline.exports.pictures import encode
from rimline.exports.saving import save_files
from rimline.exports.streams import FileNames
from rimline.model import Model, load_model
from rimline.options import Cues
from rimline_services.cli.local.job import LocalJob, Task
from rimline_services.cli.terminal import counted


class Map(NamedTuple):
    png: bytes
    counts: Array | None = None
    truth_problem: str | None = None


def write_boundaries(
    paths: list[Path],
    output: Path,
    cues: Cues,
    truth: Path | None,
    model: Path | None,
    jobs: int | None,
) -> None:
    work = partial(_map, cues, load_model(model))
    job, names, counts = LocalJob(paths, truth, jobs), FileNames(".png"), []

    def files() -> Generator[tuple[str, bytes]]:
        for source, found in job.map(work, "Finding boundaries"):
            if isinstance(found, RimlineError):
                continue
            if found.truth_problem:
                job.tally.fail(found.truth_problem)
            if found.counts is not None:
                counts.append(found.counts)
            yield names.claim(source.name), found.png

    with closing(files()) as stream:
        save_files(stream, output, ".png", job.inputs)
    if counts:
        from rimline.evaluation.boundary_scores import summarize_boundaries

        scores = summarize_boundaries(counts)
        typer.echo(
            f"ODS {scores.ods:.3f}, OIS {scores.ois:.3f} over {counted(len(counts), 'image')}"
        )
    job.finish(output)


def _map(cues: Cues, model: Model, task: Task) -> Map:
    strength = boundaries_with(task.source.open(), cues, model).to_uint8()
    png = encode(strength, ".png")
    if task.truth is None:
        return Map(png)
    from rimline.evaluation.boundary_scores import boundary_counts

    try:
        return Map(png, boundary_counts(strength, task.truth()))
    except RimlineError as error:
        return Map(png, truth_problem=str(error))
