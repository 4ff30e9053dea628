"""What one process of a worker's pool owns: its connections, its model and its heartbeat."""

import logging
import os
import socket
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Concatenate, ParamSpec, TypeVar

from celery import Celery
from sqlalchemy import Connection

from rimline.model import Model
from rimline_store import activity, jobs
from rimline_store.batches import wake_dispatchers
from rimline_store.database import OUTAGES, connect
from rimline_store.files import FileStore
from rimline_store.logs import first_line
from rimline_store.settings import Settings
from rimline_workers.messages import Sender

BEATS_A_LEASE = 5
LONGEST_BEAT = 2.0

P = ParamSpec("P")
T = TypeVar("T")

log = logging.getLogger(__name__)


class Process:
    """Made after the fork, which neither an engine nor a file store survives."""

    def __init__(self, settings: Settings, app: Celery, model: Model) -> None:
        self.lease = settings.lease
        self.model = model
        self.files = FileStore(settings.required("storage"))
        self.sender = Sender(app, settings.runs_per_message)
        self.job: str | None = None
        """The job whose lease the heartbeat renews."""
        self.interrupted: deque[str] = deque()
        """Jobs to give back once Postgres answers."""
        self._engine = connect(settings)
        self._db: Connection | None = None
        self._turn = threading.Lock()
        self._identity = (socket.gethostname(), os.getpid())
        self._counts: deque[tuple[str, float]] = deque(maxlen=100_000)
        self._stopping = threading.Event()
        self._heart = threading.Thread(target=self._keep_beating, daemon=True)
        self._heart.start()

    def sql(
        self, action: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Runs one of the store's functions on the process's only connection."""
        with self._turn:
            self._db = self._db or self._engine.connect()
            try:
                return action(self._db, *args, **kwargs)
            except BaseException:
                self._db.invalidate()
                self._db.close()
                self._db = None
                raise

    def count(self, name: str, amount: float = 1) -> None:
        self._counts.append((name, amount))

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.count(f"seconds:{stage}", time.perf_counter() - start)

    def close(self) -> None:
        self._stopping.set()
        self._heart.join()
        with suppress(*OUTAGES):
            self.sql(self._beat)
            self.sql(activity.sign_off, *self._identity)
        if self._db:
            self._db.close()
        self._engine.dispose()

    def _keep_beating(self) -> None:
        announced = False
        while True:
            try:
                self.sql(self._beat)
                if not announced:
                    self.sql(wake_dispatchers)
                announced = True
            except Exception as error:  # A process without a heartbeat would get no more work.
                log.warning("no heartbeat: %s", first_line(error))
            if self._stopping.wait(min(self.lease / BEATS_A_LEASE, LONGEST_BEAT)):
                return

    def _beat(self, db: Connection) -> None:
        while self.interrupted:
            jobs.give_back(db, self.interrupted[0])
            self.interrupted.popleft()
        activity.heartbeat(db, *self._identity, self.model.version, self.job, self.lease)
        amounts = defaultdict[str, float](float)
        while self._counts:
            name, amount = self._counts.popleft()
            amounts[name] += amount
        activity.count(db, amounts)
