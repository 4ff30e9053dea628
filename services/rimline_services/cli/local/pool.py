"""Work on many images in child processes: in order, in flat memory, and safe from crashes.

Each child has a pipe of its own and one item at a time, so its death is seen at once and blames
the right item. `ProcessPoolExecutor` shares one pipe, and hangs if a child dies writing to it.
"""

import multiprocessing
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from rimline.errors import ImageError, RimlineError

Item = TypeVar("Item")
Value = TypeVar("Value")

AHEAD = 4
"""Items for each process that may finish early and wait for a slower one before them."""
CRASHED = "the process that worked on it was killed or crashed; it may need more memory"


@dataclass
class _Slot:
    item: Any
    value: Any = None
    done: bool = False


class _Child:
    def __init__(self, work: Callable[[Any], Any]) -> None:
        # A forked child starts with the parent's imports, which take as long as ten images.
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self.pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(work, theirs, self.pipe), daemon=True)
        self._process.start()
        theirs.close()

    def end(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


def ordered_map(
    work: Callable[[Item], Value], items: Iterable[Item], jobs: int
) -> Iterator[tuple[Item, Value | RimlineError]]:
    """Each item with its value, or with the error that it caused. `work` must be picklable."""
    remaining, window = iter(items), deque[_Slot]()
    idle: list[_Child] = []
    busy: dict[Any, tuple[_Child, _Slot]] = {}
    try:
        while True:
            for item in islice(remaining, min(jobs - len(busy), AHEAD * jobs - len(window))):
                window.append(slot := _Slot(item))
                child = idle.pop() if idle else _Child(work)
                busy[child.pipe] = child, slot
                with suppress(OSError):  # A dead child shows when its answer is read.
                    child.pipe.send(item)
            if not window:
                return
            if window[0].done:
                slot = window.popleft()
                yield slot.item, slot.value
                continue
            for pipe in wait(list(busy)):
                child, slot = busy[pipe]
                try:
                    slot.value = child.pipe.recv()
                    idle.append(child)
                except (EOFError, OSError):
                    slot.value = ImageError(CRASHED)
                    child.end()
                slot.done = True
                del busy[pipe]
    finally:
        for child in {*idle, *(child for child, _ in busy.values())}:
            child.end()


def _serve(work: Callable[[Any], Any], pipe: Connection, parents_end: Connection) -> None:
    """Answer items until the parent ends, however it ends. Ctrl-C is left to the parent."""
    parents_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    with suppress(EOFError, OSError):
        while True:
            pipe.send(_attempt(work, pipe.recv()))


def _attempt(work: Callable[[Item], Value], item: Item) -> Value | RimlineError:
    try:
        return work(item)
    except RimlineError as error:
        return error
    except Exception as error:  # A bug that one image meets must not cost the others.
        return ImageError(f"internal error, please report it: {error!r}")
