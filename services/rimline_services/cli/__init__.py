"""The `rimline` command.

Each module here may have a Typer `app`, whose commands are merged into one. All of them are
imported at every start, so they import what their commands need inside those commands.
"""

import atexit
import gc
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from rimline.errors import RimlineError
from rimline_services.cli.terminal import say

ORDER = (
    *("run", "extract", "boundaries", "scales", "evaluate", "fit"),
    *("submit", "status", "query", "export", "cancel", "retry", "delete"),
    *("up", "serve", "worker", "dispatcher", "migrate"),
)
THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
EXAMPLES = """\b
Examples:
  rimline extract photos/ -o contours.jsonl
  rimline run photos/ -o overlays/ --format overlay
  rimline evaluate contours.jsonl --truth masks/ -o report.html

Each command has its own --help. The exit status is 1 if some images failed, and 2 if the command
could not run.
"""
CANNOT_RUN = 2
GARBAGE_THRESHOLD = 50_000


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and give its exit status. What a user can put right is reported in one line."""
    if arguments is None:
        _tune_process()
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        status = build(arguments[0])(arguments, prog_name="rimline", standalone_mode=False)
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        hint = f" See `{context.command_path} --help`." if context else ""
        message = " ".join(error.format_message().split()).replace("Value error, ", "")
        say(f"rimline: {message.rstrip('.')}.{hint}")
    except RimlineError as error:
        say(f"rimline: {error}")
    except OSError as error:
        say(f"rimline: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
    except typer.Abort:
        say("rimline: stopped")
    else:
        return status if isinstance(status, int) else 0
    return CANNOT_RUN


def build(wanted: str | None = None) -> typer.Typer:
    """The application: with the wanted command alone, which starts sooner, or else with all."""
    commands = {
        info.name or info.callback.__name__: info
        for module in pkgutil.iter_modules(__path__, f"{__name__}.")
        if (part := getattr(import_module(module.name), "app", None))
        for info in part.registered_commands
    }
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback(epilog=EXAMPLES)(_root)
    names = [wanted] if wanted in commands else sorted(commands, key=[*ORDER, *commands].index)
    app.registered_commands = [commands[name] for name in names]
    return app


def _tune_process() -> None:
    for name in THREAD_SETTINGS:  # Rimline runs a process a core, so more threads only contend.
        os.environ.setdefault(name, "1")
    # Searching freshly imported modules for garbage, as they load and again at exit, would take
    # a fifth of a short command's time.
    gc.set_threshold(GARBAGE_THRESHOLD)
    atexit.register(gc.freeze)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"rimline {version('rimline')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Closed outlines of the salient objects in photos, as ranked polygons."""
