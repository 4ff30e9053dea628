"""`rimline run` and `rimline up`, which need no servers of the user's."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from rimline.errors import RimlineError
from rimline.options import Options
from rimline_services.cli.common import Jobs, ModelPath, Output, Paths, TruthPath, grouped
from rimline_services.cli.processes import Host, Port
from rimline_services.cli.remote.common import Boundaries, MapsPath, NewName, connect
from rimline_services.cli.terminal import Tally, counted, interrupt_on_signals, say

if TYPE_CHECKING:
    from rimline_services.client import Client
    from rimline_store.settings import Settings

app = typer.Typer()

INTERRUPTED = 130


@app.command()
@grouped
def run(
    paths: Paths,
    output: Output,
    options: Options,
    truth: TruthPath = None,
    name: NewName = None,
    boundaries: Boundaries = None,
    maps: MapsPath = None,
    model: ModelPath = None,
    jobs: Jobs = None,
) -> None:
    """Find the outlines in photos, through a private queue.

    It starts Postgres, Redis and the workers, submits the photos, writes the results and stops.
    The same command resumes a run that was interrupted. Photos and results stay in RIMLINE_HOME
    for `rimline up` to show, until `rimline delete` frees them.

    \b
    Examples:
      rimline run photos/ -o contours.jsonl
      rimline run photos.zip -o instances.json --tolerance 1
      rimline run photos/ --truth masks/ -o scores.csv --maps maps/
    """
    from rimline.exports.saving import check_apart, check_output, check_place
    from rimline.model import load_model
    from rimline.photos.sources import walk
    from rimline_services.cli.remote import steps
    from rimline_services.stack.home import Home
    from rimline_store.settings import read_settings

    started, tally = time.monotonic(), Tally()
    settings = read_settings(processes=jobs, model=model, host="127.0.0.1", port=0)
    home, version = Home(settings.home), load_model(settings.model).version
    inputs = [path for path in (*paths, truth, model) if path]
    check_output(output.export, output.path, inputs)
    check_apart(output.export, output.path, maps)
    if maps:
        check_place(maps, ".png", inputs)
    if next(walk(paths), None) is None:
        raise RimlineError(f"no images in {', '.join(map(str, paths))}")
    cues = boundaries or ("learned" if maps else None)
    work = name or ([path.resolve() for path in inputs], options, cues)
    try:
        with (
            _service(settings, version) as client,
            home.awaiting(work) as leave,
            _cancelling_if_interrupted(client, name, leave),
        ):
            choices = {"name": name, "truth": truth, "boundaries": cues, "model": version}
            submission = steps.send(client, paths, options, tally, **choices)
            part = steps.part_sent(steps.follow(client, submission.batch), submission, paths)
            steps.write_results(client, part, output, tally, inputs)
            if maps:
                steps.write_maps(client, part, maps, inputs)
    except KeyboardInterrupt:
        say("Stopped. The same command goes on from here.")
        raise typer.Exit(INTERRUPTED) from None
    summary = f"{counted(part.total, 'image')} in {time.monotonic() - started:.1f} s"
    tally.finish(f"{summary}, written to {output.path}" if output.path else summary)


@app.command()
def up(
    host: Host = None,
    port: Port = None,
    browser: Annotated[bool, typer.Option(help="Open the gallery, from a terminal.")] = True,
    model: ModelPath = None,
    jobs: Jobs = None,
) -> None:
    """Run the private service and open its gallery.

    It runs until Ctrl-C. Meanwhile `submit`, `status`, `query` and the rest find it by themselves.

    \b
    Example:
      rimline up --port 8470
    """
    import webbrowser

    from rimline.model import load_model
    from rimline_services.cli.remote.steps import obstacle
    from rimline_services.stack.home import Home
    from rimline_services.stack.stack import Stack
    from rimline_store.settings import read_settings

    settings = read_settings(processes=jobs, model=model, host=host, port=port)
    version = load_model(settings.model).version
    if (running := Home(settings.home).running()) and running.lasting:
        with connect(running.url) as client:
            if settings.model:
                _check_model(client, version)
            kept = ", and keeps its settings" * bool(host or jobs or port is not None)
            return say(f"Rimline is already up{kept}. Its gallery: {client.gallery_link()}")
    _interrupt_on_signals()
    with suppress(KeyboardInterrupt), Stack(settings, lasting=True, tell=say) as stack:
        with connect(stack.url, stack.token) as client:
            while obstacle(client.status()):
                time.sleep(0.1)
            say(f"Rimline is up at {stack.url}, with its data and its token in {settings.home}")
            say(f"The gallery (this link signs in once): {client.gallery_link()}")
            if browser and _has_desktop():
                webbrowser.open(client.gallery_link())
        while True:
            signal.pause()
    return None


def _check_model(client: "Client", version: str) -> None:
    if client.status().model != version:
        raise RimlineError("`rimline up` is running with another model: stop it first")


def _has_desktop() -> bool:
    """With none, `webbrowser` would start a text browser in this very terminal."""
    named = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    return sys.stderr.isatty() and (named or sys.platform == "darwin")


def _interrupt_on_signals() -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job ignores it.
    interrupt_on_signals()


@contextmanager
def _service(settings: "Settings", model: str) -> Iterator["Client"]:
    """A client of `rimline up` if that is running, and otherwise of a stack of its own."""
    from rimline_services.stack.home import Home
    from rimline_services.stack.stack import Stack

    _interrupt_on_signals()
    if (running := Home(settings.home).running()) and running.lasting:
        with connect(running.url) as client:
            _check_model(client, model)
            yield client
    else:
        with Stack(settings, tell=say) as stack, connect(stack.url, stack.token) as client:
            yield client


@contextmanager
def _cancelling_if_interrupted(
    client: "Client", name: str | None, leave: Callable[[], bool]
) -> Iterator[None]:
    """Else the next run, of other photos, would share its workers with this abandoned one.

    A named batch that was running before this run came may hold other work, and goes on. So does
    one that another run waits for.
    """
    try:
        yield
    except KeyboardInterrupt:
        if (batch := client.last_opened) is None:
            raise
        if name and batch.pending:
            say(f"{name} was running before, and is not cancelled")
        elif not leave():
            say("Another run waits for the same batch, so it is not cancelled")
        else:
            with suppress(RimlineError):
                path = f"/api/batches/{batch.id}/cancel"
                client.connection.request_once("POST", path, timeout=10)
        raise
