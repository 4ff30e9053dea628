"""The loop that feeds the workers from Postgres and recovers what was lost.

It keeps no state of its own, so it may be killed at any time and may run in several copies.
"""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from functools import partial

from sqlalchemy import Connection

from rimline_store import activity, admission, cleanup
from rimline_store.batches import WAKE_CHANNEL
from rimline_store.database import Lock, connect, lock, transaction
from rimline_store.files import FileStore
from rimline_store.logs import first_line
from rimline_store.settings import Settings
from rimline_workers.broker import wait_for_broker
from rimline_workers.messages import Sender, make_app

SHORTEST_PAUSE, LONGEST_PAUSE, IDLE_PAUSE = 0.005, 0.2, 0.5
RECOVERY_PAUSE = 1.0
TIDY_PAUSE = 5.0

log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, settings: Settings) -> None:
        self.stopping = threading.Event()
        self._settings = settings
        self._engine = connect(settings, connections=3)
        self._files = FileStore(settings.required("storage"))
        wait_for_broker(app := make_app(settings))
        self._sender = Sender(app, settings.runs_per_message)
        self._pause = LONGEST_PAUSE / 4
        self._recovered = self._tidied = 0.0

    def run(self) -> None:
        """Until `stopping` is set. Freeing storage has its own thread, lest it hold up the work."""
        janitor = threading.Thread(target=partial(self._persist, self._clean))
        janitor.start()
        try:
            self._persist(self._dispatch)
        finally:
            self.stopping.set()
            janitor.join()
            self._engine.dispose()

    def _persist(self, work: Callable[[], None]) -> None:
        while not self.stopping.is_set():
            try:
                work()
            except Exception as error:  # An outage, or a database that is not migrated yet.
                log.warning("waiting to try again: %s", first_line(error))
                self.stopping.wait(RECOVERY_PAUSE)

    def _dispatch(self) -> None:
        with self._engine.connect() as listener:
            try:
                listener.exec_driver_sql(f"LISTEN {WAKE_CHANNEL}")
                activity.announce_dispatcher(listener)
                while not self.stopping.is_set():
                    if time.monotonic() - self._recovered > RECOVERY_PAUSE:
                        self._recover()
                    _sleep_until_woken(listener, self._admit())
            finally:
                listener.invalidate()

    def _admit(self) -> float:
        """Fills the window, and says how long to pause before filling it again."""
        window = self._settings.window
        with transaction(self._engine) as db:
            lock(db, Lock.DISPATCH)
            admitted = admission.admit(db, window, self._settings.lease)
        for row in admitted:
            self._sender.prepare(row.model, row.jobs, row.processes)
        if not admitted:
            return IDLE_PAUSE
        # Come back when a third of the window is done: no worker waits, and visits are few.
        late = any(3 * len(row.jobs) > window * row.processes for row in admitted)
        self._pause = min(max(self._pause * (0.85 if late else 1.1), SHORTEST_PAUSE), LONGEST_PAUSE)
        return self._pause

    def _recover(self) -> None:
        settings, sender = self._settings, self._sender
        with transaction(self._engine) as db:
            lock(db, Lock.DISPATCH)
            abandoned = admission.restart_abandoned(db, settings.attempts, settings.lease)
            admission.drop_unserved(db)
            overdue = admission.overdue(db, settings.lease)
        self._recovered = time.monotonic()
        counts = Counter[str]()
        reachable = True
        for job, successor in abandoned:
            ending = "starts again" if successor else "failed"
            log.warning(
                "batch=%d image=%d lost its worker and %s", job.batch_id, job.image_id, ending
            )
            counts["retries:restart" if successor else "images:failed"] += 1
            if successor:
                reachable = reachable and sender.prepare(job.model, [successor])
        for job in overdue:
            log.info("batch=%d image=%d is overdue and is sent again", job.batch_id, job.image_id)
            counts["retries:resend"] += 1
            reachable = reachable and (
                sender.prepare(job.model, [job.id])
                if job.scale is None
                else sender.group(job.model, job.id, job.scale, sender.pack(job.missing))
            )
        with self._engine.connect() as db:
            if not reachable:
                admission.forget_resends(db)
            activity.count(db, counts)

    def _clean(self) -> None:
        if time.monotonic() - self._tidied > TIDY_PAUSE:
            cleanup.tidy(self._engine)
            self._tidied = time.monotonic()
        if not cleanup.free_storage(self._engine, self._files):
            self.stopping.wait(IDLE_PAUSE)


def _sleep_until_woken(listener: Connection, seconds: float) -> None:
    connection = listener.connection.driver_connection
    assert connection is not None
    for _ in connection.notifies(timeout=seconds, stop_after=1):
        pass
