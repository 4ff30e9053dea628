"""The work behind `rimline extract`."""

import sys
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from rimline.contour import Result
from rimline.errors import RimlineError
from rimline.exports.saving import save
from rimline.model import Model, load_model
from rimline.options import Options
from rimline.photos.source import Source
from rimline.pipeline import extract_with
from rimline_services.cli.common import Output
from rimline_services.cli.local.job import LocalJob, Task


def write_contours(
    paths: list[Path],
    output: Output,
    options: Options,
    truth: Path | None,
    model: Path | None,
    jobs: int | None,
) -> None:
    work = partial(_extract, options, load_model(model))
    job = LocalJob(paths, truth, jobs)
    inputs = [*job.inputs, model] if model else job.inputs
    bar = bool(output.path) or not sys.stdout.isatty()  # Results and a bar would garble each other.
    current = Source("")

    def results() -> Generator[Result]:
        nonlocal current
        for current, value in job.map(work, "Extracting", bar=bar):
            if isinstance(value, RimlineError):
                yield Result(current.name, failure=str(value))
                continue
            result, truth_problem = value
            if truth_problem:
                job.tally.fail(truth_problem)
            yield result

    with closing(results()) as stream:
        job.tally.warn(save(stream, output.export, output.path, lambda _: current.open(), inputs))
    job.finish(output.path)


def _extract(options: Options, model: Model, task: Task) -> tuple[Result, str | None]:
    """An image's contours, which bad truth does not cost it, and what was wrong with the truth."""
    result = extract_with(task.source.open(), options, model)
    result = replace(result, image=task.source.name)
    if task.truth is None:
        return result, None
    from rimline.evaluation.scores import with_errors

    try:
        return with_errors(result, task.truth()), None
    except RimlineError as error:
        return result, str(error)
