"""What commands tell the user, all on standard error: progress, failures and a last word."""

import re
import signal
import sys
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

import typer

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
REFRESH_SECONDS = 0.1
MOST_WARNINGS = 50
NAMED = 3
SOME_FAILED = 1


def printable(text: str) -> str:
    """Text on one line, in which a file's name cannot command the terminal."""
    return CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def interrupt_on_signals() -> None:
    """Stop as for Ctrl-C, leaving no half-written output. `nohup` keeps its effect."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class Progress:
    """A bar with an ETA on a terminal, and nothing in a pipe. It starts no thread."""

    def __init__(self, label: str, total: int | None = None, *, shown: bool = True) -> None:
        self.done = 0
        self._shown = shown and sys.stderr.isatty()
        self._label, self._total = label, total
        self._bar: Bar | None = None
        self._drawn = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def advance(self) -> None:
        self.update(self.done + 1)

    def update(self, done: int, total: int | None = None) -> None:
        self.done, self._total = done, total or self._total
        if time.monotonic() - self._drawn < REFRESH_SECONDS or not self._shown:
            return
        if self._bar is None:
            if done == self._total:
                return
            self._bar = self._start()
        self._bar.update(self._bar.task_ids[0], completed=done, total=self._total, refresh=True)
        self._drawn = time.monotonic()

    def _start(self) -> "Bar":
        from rich import console, progress

        # Rich takes over standard error while the bar shows, so `say` prints above it.
        bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TimeRemainingColumn(),
            console=console.Console(stderr=True, soft_wrap=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
        )
        bar.add_task(printable(self._label), total=self._total)
        bar.start()
        return bar


class Tally:
    """What went wrong in a command that carries on: said at once, and summed up at the end."""

    def __init__(self) -> None:
        self.failures = 0
        self._passed_over = 0
        self._examples: list[str] = []

    def fail(self, message: str) -> None:
        """Report something that makes the exit status 1. The message names the file."""
        self.failures += 1
        say(message)

    def warn(self, messages: Iterable[str]) -> None:
        number = 0
        for number, message in enumerate(messages, 1):
            if number <= MOST_WARNINGS:
                say(message)
        if number > MOST_WARNINGS:
            say(f"... and {number - MOST_WARNINGS:,} more like these")

    def pass_over(self, name: str) -> None:
        """The `passed_over` of `rimline.photos.sources.walk`."""
        self._passed_over += 1
        self._examples = [*self._examples, name][:NAMED]

    def finish(self, summary: str | None = None) -> None:
        """Say the summary, on a terminal or after a failure, and exit with 1 if anything failed."""
        if self._passed_over:
            names = ", ".join(self._examples + ["..."] * (self._passed_over > NAMED))
            say(f"Passed over {counted(self._passed_over, 'file')} of other kinds: {names}")
        if summary and (self.failures or sys.stderr.isatty()):
            say(f"{summary}; {self.failures:,} failed" if self.failures else summary)
        if self.failures:
            raise typer.Exit(SOME_FAILED)
