"""The commands that submit and manage batches."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from rimline.errors import RimlineError
from rimline.options import Options
from rimline_services.cli.common import ModelPath, TruthPath, grouped
from rimline_services.cli.remote.common import BatchName, Boundaries, NewName, connect
from rimline_services.cli.terminal import Progress, Tally, counted, printable, say

if TYPE_CHECKING:
    from rimline_services.client import Client
    from rimline_services.schemas import Batch

app = typer.Typer()

COLUMNS = ("id", "state", "total", "pending", "done", "failed", "cancelled")


@app.command()
@grouped
def submit(
    options: Options,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH", help="Images, folders, and zip or tar archives."),
    ] = None,
    name: NewName = None,
    truth: TruthPath = None,
    boundaries: Boundaries = None,
    model: ModelPath = None,
    wait: Annotated[bool, typer.Option("--wait", help="Stay until the batch has ended.")] = False,
) -> None:
    """Send photos to the service, and print the batch's name.

    The same command resumes a submission that was interrupted. With no PATH, --truth is attached
    to the batch --name, which is scored with no second extraction. With --model, only workers
    that have that model take the batch.

    \b
    Examples:
      rimline submit photos/ --name spring
      rimline submit photos.tar.gz --preset paper --boundaries completion --wait
      rimline submit --name spring --truth masks/
    """
    from rimline_services.cli.remote import steps
    from rimline_services.client.naming import sole

    tally = Tally()
    with connect() as client:
        if paths:
            choices = {"name": name, "truth": truth, "boundaries": boundaries}
            if model:
                from rimline.model import load_model

                choices["model"] = load_model(model).version
            submission = steps.send(client, paths, options, tally, **choices)
            summary = f"Added {counted(submission.added, 'image')}"
            summary += f"; the batch already had {submission.known:,}" * bool(submission.known)
        elif name and truth:
            batch = sole(client.connection, name, "name")
            with Progress("Attaching") as progress:
                submission = client.attach_truth(batch, truth, progress.update)
            steps.report(submission, tally)
            summary = f"Attached truth to {counted(len(submission.with_truth), 'image')}"
        else:
            raise RimlineError("give the photos to submit, or --name and --truth to attach truth")
        typer.echo(printable((batch := submission.batch).name))
        if batch.pending and (reason := steps.obstacle(client.status(), batch)):
            say(reason)
        if wait:
            for problem in _problems(client, steps.follow(client, batch)):
                tally.fail(problem)
    tally.finish(summary)


@app.command()
def status(
    batch: Annotated[str | None, typer.Argument(metavar="BATCH", help="A name or an id.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="First wait for them to end.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="A line of JSON a batch.")] = False,
) -> None:
    """Show the batches, or one with its failures and errors.

    \b
    Examples:
      rimline status
      rimline status spring --wait
    """
    from rimline_services.cli.remote import steps

    with connect() as client:
        shown = [client.batch(batch)] if batch else list(client.batches())
        if wait:
            shown = [steps.follow(client, each) for each in shown]
        service = client.status()
        if as_json:
            lines = [each.model_dump_json() for each in shown]
        else:
            workers = counted(sum(service.workers.values()), "live worker")
            lines = [f"{workers}, {counted(service.backlog, 'image')} pending", *_table(shown)]
            if batch:
                lines += [*_means(client, shown[0]), *_problems(client, shown[0])]
    for line in lines:
        typer.echo(printable(line))
    waiting = [each for each in shown if each.pending]
    for reason in {steps.obstacle(service, each) for each in (None, *waiting)}:
        if reason:
            say(reason)


@app.command()
def cancel(batch: BatchName) -> None:
    """Stop a batch, keeping the results that it has.

    \b
    Example:
      rimline cancel spring
    """
    with connect() as client:
        now = client.cancel(batch)
    outcome = f"{counted(now.cancelled, 'image')} cancelled; `rimline retry` resumes them"
    say(f"{now.name}: {outcome if now.cancelled else 'nothing was left to cancel'}")


@app.command()
def retry(batch: BatchName) -> None:
    """Queue a batch's failed and cancelled images again.

    \b
    Example:
      rimline retry spring
    """
    from rimline_services.cli.remote.steps import obstacle

    with connect() as client:
        now = client.retry(batch)
        say(f"{now.name}: {counted(now.pending, 'image')} pending")
        if now.pending and (reason := obstacle(client.status(), now)):
            say(reason)


@app.command()
def delete(
    batch: BatchName,
    wait: Annotated[bool, typer.Option(help="Stay until its storage is free.")] = True,
    by: Annotated[
        Literal["name", "id"] | None,
        typer.Option(help="Which BATCH is, should it be one batch's name and another's id."),
    ] = None,
) -> None:
    """Delete a batch with its results and stored photos.

    \b
    Example:
      rimline delete spring
    """
    from rimline_services.client.naming import sole

    with connect() as client:
        found = sole(client.connection, batch, by)
        if wait and not client.status().dispatchers:
            say("No dispatcher is alive: the storage will be freed when one starts")
            wait = False
        client.delete(found, wait=wait)
    say(f"Deleted {found.name}, with {counted(found.total, 'image')}")


def _table(batches: list["Batch"]) -> list[str]:
    rows = [[*(str(getattr(each, column)) for column in COLUMNS), each.name] for each in batches]
    rows = [[*COLUMNS, "name"], *rows] if rows else []
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([*map(str.rjust, row[:-1], widths), row[-1]]) for row in rows]


def _means(client: "Client", batch: "Batch") -> list[str]:
    scores, lines = client.evaluation(batch), []
    means = {"first": scores.first, "best of 5": scores.best_of_5, "best of 20": scores.best_of_20}
    if scores.images:
        parts = [
            f"{name} {value.mean:.3f}" + ("" if value.margin is None else f" ± {value.margin:.3f}")
            for name, value in means.items()
            if value
        ]
        lines.append(f"Error over {counted(scores.images, 'image')} (95%): {', '.join(parts)}")
    if maps := scores.boundaries:
        lines.append(
            f"{counted(maps.images, 'boundary map')}: ODS {maps.ods:.3f}, OIS {maps.ois:.3f}"
        )
    return lines


def _problems(client: "Client", batch: "Batch") -> list[str]:
    problems = [f"{image.name}: {image.failure}" for image in client.images(batch, state="failed")]
    if client.evaluation(batch).truth_failures:
        problems += filter(None, (image.truth_failure for image in client.images(batch)))
    return problems
