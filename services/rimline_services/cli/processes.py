"""The commands that each run one process of a deployment."""

import gc
import signal
import socket
from typing import TYPE_CHECKING, Annotated

import typer

from rimline.errors import RimlineError
from rimline_services.cli.common import Jobs, ModelPath

if TYPE_CHECKING:
    from rimline_store.settings import Settings

app = typer.Typer()

USUAL_GARBAGE_THRESHOLD = 700

Host = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Where to listen. [default: 127.0.0.1]")
]
Port = Annotated[int | None, typer.Option(metavar="N", min=0, max=65535, help="[default: 8470]")]


def _logged_settings(**chosen: object) -> "Settings":
    from rimline_store.logs import configure_logging
    from rimline_store.settings import read_settings

    settings = read_settings(**chosen)
    configure_logging(settings.log_level)
    return settings


def _settle_in() -> None:
    """Once its imports are done, a process that runs for days collects garbage as Python would."""
    gc.freeze()
    gc.set_threshold(USUAL_GARBAGE_THRESHOLD)


@app.command()
def serve(
    host: Host = None,
    port: Port = None,
    descriptor: Annotated[int | None, typer.Option(hidden=True)] = None,
) -> None:
    """Run a deployment's HTTP API and gallery.

    It needs RIMLINE_DATABASE_URL, RIMLINE_STORAGE and RIMLINE_TOKEN.

    \b
    Example:
      rimline serve --port 8470
    """
    settings = _logged_settings(host=host, port=port)
    from rimline_services.api.app import serve
    from rimline_services.listening import listen

    _settle_in()
    inherited = socket.socket(fileno=descriptor) if descriptor else None
    with inherited or listen(settings.host, settings.port) as listener:
        serve(settings, listener)


@app.command()
def worker(
    jobs: Jobs = None,
    model: ModelPath = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only tell whether this host has a live worker.")
    ] = False,
) -> None:
    """Run a worker, on any host.

    It needs RIMLINE_DATABASE_URL, RIMLINE_BROKER_URL and RIMLINE_STORAGE. On SIGTERM it finishes
    what it has started, and leaves.

    \b
    Example:
      rimline worker --jobs 8
    """
    settings = _logged_settings(processes=jobs, model=model)
    if check:
        return _check_alive(settings, "worker")
    from rimline_workers.worker import run_worker

    _settle_in()
    raise typer.Exit(run_worker(settings))


@app.command()
def dispatcher(
    check: Annotated[
        bool, typer.Option("--check", help="Only tell whether a dispatcher is connected.")
    ] = False,
) -> None:
    """Run the loop that feeds the workers.

    It needs the same settings as a worker. One is enough, and several are safe.

    \b
    Example:
      rimline dispatcher
    """
    settings = _logged_settings()
    if check:
        return _check_alive(settings, "dispatcher")
    from rimline_services.dispatcher import Dispatcher

    _settle_in()
    loop = Dispatcher(settings)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: loop.stopping.set())
    return loop.run()


@app.command()
def migrate(
    new_store: Annotated[
        bool, typer.Option("--new-store", help="Accept a store that lacks the earlier photos.")
    ] = False,
) -> None:
    """Create or upgrade a deployment's tables.

    It needs RIMLINE_DATABASE_URL and RIMLINE_STORAGE, and is safe to repeat.

    \b
    Example:
      rimline migrate
    """
    from rimline_store import schema
    from rimline_store.database import reporting_outages

    settings = _logged_settings()
    with reporting_outages():
        schema.migrate(settings)
        schema.mark_store(settings, new=new_store)


def _check_alive(settings: "Settings", role: str) -> None:
    from rimline_store import activity
    from rimline_store.database import connect, reporting_outages

    with reporting_outages(), connect(settings).connect() as db:
        workers = activity.live_workers(db, socket.gethostname())
        if not (workers if role == "worker" else activity.live_dispatchers(db)):
            raise RimlineError(f"no {role} is alive")
