"""What the service's benchmarks share: a throw-away stack, its accounts, and drawn photos."""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np
import psutil
from sqlalchemy import text

from rimline.photos.source import Source
from rimline_services.client import Client
from rimline_services.stack.children import Child
from rimline_services.stack.stack import Stack
from rimline_store.database import connect
from rimline_store.settings import Settings

IN_FLIGHT = ("jobs", "graphs", "runs")

T = TypeVar("T")


class Rig(Stack):
    """A private stack whose workers may start through a module that first patches the library."""

    worker_module: str | None = None
    client: Client
    delays: list[str]
    """Why the client has had to wait."""

    def service(self, name: str, *arguments: str, **changes: Any) -> Child:
        child = super().service(name, *arguments, **changes)
        if self.worker_module and arguments[0] == "worker":
            child.command = [sys.executable, "-m", self.worker_module, *arguments]
            child.details["cwd"] = Path(__file__).parents[1]
        return child

    def sql(self, statement: str, **values: Any) -> list[Any]:
        engine = connect(self.settings, session="")
        try:
            with engine.connect() as db:
                result = db.execute(text(statement), values)
                return list(result) if result.returns_rows else []
        finally:
            engine.dispose()

    def rows_in_flight(self) -> int:
        return sum(self.sql(f"SELECT count(*) FROM {table}")[0][0] for table in IN_FLIGHT)

    def await_workers(self, count: int) -> None:
        until(lambda: sum(self.client.status().workers.values()) == count, 120)

    def family(self, name: str) -> list[psutil.Process]:
        """A child's process, then its own children."""
        child = self.children[name]
        if not (child.process and child.alive):
            return []
        parent = psutil.Process(child.process.pid)
        return [parent, *parent.children(recursive=True)]

    def cpu_seconds(self) -> dict[str, float]:
        """By child, with this process as `client`."""
        seconds = {"client": time.process_time()}
        for name in self.children:
            seconds[name] = 0.0
            for process in self.family(name):
                with suppress(psutil.NoSuchProcess):
                    seconds[name] += sum(process.cpu_times()[:4])
        return seconds

    def megabytes(self, field: str = "VmHWM") -> dict[str, float]:
        """Each child's largest process, by Linux's peak (`VmHWM`) or own (`RssAnon`) memory."""
        return {
            name: max((memory_of(process.pid, field) for process in self.family(name)), default=0)
            for name in self.children
        }


@contextmanager
def rig(
    worker_module: str | None = None, *, supervise: bool = False, **settings: Any
) -> Iterator[Rig]:
    """A running stack in a temporary home, with a `client` and with its workers ready."""
    private = dict.fromkeys(("database_url", "broker_url", "storage"))
    with tempfile.TemporaryDirectory(prefix="rimline-rig-") as home:
        chosen = Settings(**{"home": Path(home), "port": 0, **private, **settings})
        stack = Rig(chosen, supervise=supervise, lasting=True)
        stack.worker_module, stack.delays = worker_module, []
        with stack, Client(stack.url, stack.token, on_delay=stack.delays.append) as stack.client:
            stack.await_workers(chosen.processes)
            yield stack


def memory_of(pid: int, field: str) -> float:
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith(f"{field}:"):
                return round(int(line.split()[1]) / 1024, 1)
    return 0.0


def milliseconds_each(
    before: dict[str, float], after: dict[str, float], images: int
) -> dict[str, float]:
    """CPU time an image, from two readings of `Rig.cpu_seconds`."""
    return {name: round(1000 * (after[name] - before[name]) / images, 2) for name in after}


def until(condition: Callable[[], T], seconds: float = 60) -> T:
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {seconds} s")
        time.sleep(0.05)
    return value


def drawn(seed: int, width: int = 96, height: int = 72) -> tuple[bytes, np.ndarray[Any, Any]]:
    """A PNG of a bright ellipse on a dark ground, different for each seed, and its mask."""
    random = np.random.default_rng(seed)
    centre = (width * random.uniform(0.4, 0.6), height * random.uniform(0.4, 0.6))
    axes = (width * random.uniform(0.3, 0.6), height * random.uniform(0.3, 0.6))
    mask = np.zeros((height, width), np.uint8)
    cv2.ellipse(mask, (centre, axes, random.uniform(0, 180)), 255, cv2.FILLED)
    colours = random.integers(150, 250, 3), random.integers(10, 70, 3)
    pixels = np.where(mask[..., None], *colours) + random.integers(0, 4, (height, width, 3))
    return cv2.imencode(".png", pixels.astype(np.uint8))[1].tobytes(), mask


def drawn_sources(seeds: range, width: int = 96, height: int = 72) -> Iterator[Source]:
    return (Source(f"{seed:06}.png", drawn(seed, width, height)[0]) for seed in seeds)
