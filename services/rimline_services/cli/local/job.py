"""What the local commands share: walking the inputs, finding truth, progress and failures."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from rimline.errors import RimlineError
from rimline.photos.source import Source
from rimline.photos.sources import count, walk
from rimline_services.cli.common import matched_truth
from rimline_services.cli.local.pool import ordered_map
from rimline_services.cli.terminal import Progress, Tally, counted, interrupt_on_signals
from rimline_store.cores import usable_cores

if TYPE_CHECKING:
    from rimline.evaluation.truth_files import Loader

Value = TypeVar("Value")


@dataclass(frozen=True)
class Task:
    source: Source
    truth: "Loader | None"


class LocalJob:
    """One pass over the images in `paths`."""

    def __init__(
        self,
        paths: list[Path],
        truth: Path | None,
        jobs: int | None,
        tally: Tally | None = None,
        *,
        maps: bool = False,
    ) -> None:
        self.tally = tally or Tally()
        self.inputs = [*paths, truth] if truth else paths
        self._started = time.monotonic()
        self._done = 0
        sources = walk(paths, self.tally.pass_over)
        if (first := next(sources, None)) is None:
            raise RimlineError(f"no images in {', '.join(map(str, paths))}")
        self._sources = chain([first], sources)
        self._total = count(paths)
        self._jobs = min(jobs or usable_cores(), self._total or 1024)
        names = (source.name for source in walk(paths))
        self._truths = matched_truth(truth, names, self.tally, maps=maps).loaders if truth else {}
        interrupt_on_signals()

    def map(
        self, work: Callable[[Task], Value], label: str, *, bar: bool = True
    ) -> Iterator[tuple[Source, Value | RimlineError]]:
        """Each image's value or error, in order. Errors have been reported."""
        tasks = (Task(source, self._truths.get(source.name)) for source in self._sources)
        with Progress(label, self._total, shown=bar) as progress:
            for task, value in ordered_map(work, tasks, self._jobs):
                if isinstance(value, RimlineError):
                    self.tally.fail(f"{task.source.name}: {value}")
                yield task.source, value
                self._done += 1
                progress.update(self._done)

    def finish(self, output: Path | None) -> None:
        summary = f"{counted(self._done, 'image')} in {time.monotonic() - self._started:.1f} s"
        self.tally.finish(f"{summary}, written to {output}" if output else summary)
