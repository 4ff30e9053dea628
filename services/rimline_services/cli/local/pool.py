"""Work on many images in child processes: in order, in flat memory, and safe from crashes."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from typing import TypeVar

from rimline.errors import ImageError, RimlineError

Item = TypeVar("Item")
Value = TypeVar("Value")

AHEAD = 4
"""Items in flight for each process: enough to keep it busy while the parent writes."""
CRASHED = "the process that worked on it was killed or crashed; it may need more memory"


def ordered_map(
    work: Callable[[Item], Value], items: Iterable[Item], jobs: int
) -> Iterator[tuple[Item, Value | RimlineError]]:
    """Each item with its value, or with the error that it caused. `work` must be picklable."""
    remaining = iter(items)
    window: deque[tuple[Item, Future[Value | RimlineError]]] = deque()
    pool = _pool(jobs)
    try:
        while True:
            for item in islice(remaining, AHEAD * jobs - len(window)):
                window.append((item, _submit(pool, work, item)))
            if not window:
                return
            if not isinstance(window[0][1].exception(), BrokenProcessPool):
                item, future = window.popleft()
                yield item, future.result()
                continue
            # A death fails everything in flight. Trying each alone shows which was to blame.
            pool.shutdown()
            while window:
                item, future = window.popleft()
                yield item, _alone(work, item) if future.exception() else future.result()
            pool = _pool(jobs)
    finally:
        pool.shutdown(cancel_futures=True)


def _alone(work: Callable[[Item], Value], item: Item) -> Value | RimlineError:
    with _pool(1) as pool:
        future = _submit(pool, work, item)
        return ImageError(CRASHED) if future.exception() else future.result()


def _pool(jobs: int) -> ProcessPoolExecutor:
    # A forked child starts with the parent's imports, which take as long as ten images.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    return ProcessPoolExecutor(jobs, context, _follow_parent)


def _submit(
    pool: ProcessPoolExecutor, work: Callable[[Item], Value], item: Item
) -> Future[Value | RimlineError]:
    try:
        return pool.submit(_attempt, work, item)
    except BrokenProcessPool as error:
        failed = Future[Value | RimlineError]()
        failed.set_exception(error)
        return failed


def _attempt(work: Callable[[Item], Value], item: Item) -> Value | RimlineError:
    try:
        return work(item)
    except RimlineError as error:
        return error
    except Exception as error:  # A bug that one image meets must not cost the others.
        return ImageError(f"internal error, please report it: {error!r}")


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
