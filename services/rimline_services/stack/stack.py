"""Starting the private stack, keeping its processes alive, and stopping them in order."""

import os
import shutil
import signal
import socket
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from pydantic import SecretStr

from rimline.photos.source import text_name
from rimline_services.listening import address_of, listen
from rimline_services.stack import servers
from rimline_services.stack.binaries import StackError, Tell
from rimline_services.stack.children import Child
from rimline_services.stack.home import Home, Running, exclusively
from rimline_store import admission
from rimline_store.database import OUTAGES, connect
from rimline_store.logs import first_line
from rimline_store.settings import Settings

SERVERS = ("postgres", "redis")
STARTING_SECONDS = 300
"""Long enough for Postgres to replay its log after a crash."""
SHORT_LIFE_SECONDS, SHORT_LIVES = 20, 4
LEAST_ROOM = 32 * 2**20
"""Postgres's log grows by half of this at a time."""


class Stack:
    """A context in which the whole service runs. Its data outlives it, in `settings.home`.

    If a process cannot be kept alive, the main thread is interrupted and the context raises
    `StackError`.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        lasting: bool = False,
        supervise: bool = True,
        tell: Tell = lambda _: None,
    ) -> None:
        self.settings = settings
        """Once it has started, the settings of its processes."""
        self.children: dict[str, Child] = {}
        self.url = self.token = ""
        self._home = Home(settings.home)
        self._lasting, self._supervise, self._tell = lasting, supervise, tell
        self._cleanup = ExitStack()
        self._stopping, self._stopped = threading.Event(), threading.Event()
        self._failure: str | None = None
        self._had_room = True

    def __enter__(self) -> Self:
        try:
            self._start()
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()
        if self._failure:
            raise StackError(self._failure)

    def service(self, name: str, *arguments: str, **changes: Any) -> Child:
        """A `rimline` command as one more child, not yet started, with changed settings."""
        environment = dict(os.environ)
        for key, value in {**dict(self.settings), **changes}.items():
            text = value.get_secret_value() if isinstance(value, SecretStr) else value
            environment[f"RIMLINE_{key.upper()}"] = "" if text is None else str(text)
        # With -P, nothing is imported from the folder in which the user happens to be.
        command = [sys.executable, "-P", "-m", "rimline_services.cli", *arguments]
        self.children[name] = Child(name, command, self._home.logs, {"env": environment})
        return self.children[name]

    def _start(self) -> None:
        home, cleanup = self._home, self._cleanup
        for path in (home.folder, self.settings.model):
            if path and text_name(str(path)) != str(path):
                raise StackError(
                    f"the private stack needs paths in UTF-8, unlike {text_name(str(path))}"
                )
        home.create()
        self._watch_room()
        waiting = f"Waiting for the other Rimline that is using {home.folder}"
        cleanup.enter_context(exclusively(home.lock, lambda: self._tell(waiting)))
        listener = cleanup.enter_context(listen(self.settings.host, self.settings.port))
        self.url = address_of(listener)
        scratch = cleanup.enter_context(servers.socket_folder(home))
        self._add_servers(scratch)
        self._add_services(listener, scratch)
        cleanup.callback(self._stop)
        for name in SERVERS:
            if name in self.children:
                self.children[name].start()
        self._migrate()
        if "postgres" in self.children:
            self._forget_last_start()
        for child in self.children.values():
            if child.process is None:
                child.start()
        cleanup.enter_context(home.announcing(Running(self.url, self._lasting)))
        if self._supervise:
            threading.Thread(target=self._revive, daemon=True).start()

    def _add_servers(self, sockets: Path) -> None:
        home, settings = self._home, self.settings
        self.token = settings.token.get_secret_value() if settings.token else home.token()
        secrets = {"token": self.token}
        if settings.database_url is None:
            made = servers.postgres(home, sockets, settings, self._tell, self._cleanup)
            self.children["postgres"], secrets["database_url"] = made
        if settings.broker_url is None:
            made = servers.redis(home, sockets, settings, self._tell)
            self.children["redis"], secrets["broker_url"] = made
        changes: dict[str, Any] = {name: SecretStr(value) for name, value in secrets.items()}
        changes["storage"] = settings.storage or str(home.images)
        self.settings = settings.model_copy(update=changes)

    def _add_services(self, listener: socket.socket, scratch: Path) -> None:
        # The API inherits the socket, so requests wait in it while the API starts or restarts.
        api = self.service("api", "serve", "--descriptor", str(listener.fileno()))
        api.details["pass_fds"] = [listener.fileno()]
        self.service("dispatcher", "dispatcher")
        # Its pool leaves a temporary folder behind when it is killed.
        self.service("worker", "worker").details["env"]["TMPDIR"] = str(scratch)

    def _migrate(self) -> None:
        from rimline_store.schema import mark_store, migrate

        postgres, deadline = self.children.get("postgres"), time.monotonic() + STARTING_SECONDS
        restarts = 0
        while True:
            try:
                migrate(self.settings)
                # Another's database has a store already. A home may be emptied of its photos.
                return mark_store(self.settings, new=postgres is not None)
            except OUTAGES as error:
                if postgres is None or time.monotonic() > deadline:
                    raise StackError(f"cannot reach Postgres: {first_line(error)}") from error
            if not postgres.alive:  # A killed server's last processes can be in the way briefly.
                if (restarts := restarts + 1) == SHORT_LIVES:
                    raise StackError(postgres.last_words())
                time.sleep(restarts / 2)
                postgres.start()
            time.sleep(0.02)

    def _forget_last_start(self) -> None:
        """Its processes are gone, so there is no need to wait for their leases to end."""
        engine = connect(self.settings)
        with engine.connect() as db:
            admission.forget_work_in_flight(db)
        engine.dispose()

    def _revive(self) -> None:
        short_lives = Counter[str]()
        while not self._stopping.wait(0.5) and not self._failure:
            self._watch_room()
            for name, child in list(self.children.items()):
                if child.alive or self._stopping.is_set():
                    continue
                lived = time.monotonic() - child.started
                short_lives[name] = short_lives[name] + 1 if lived < SHORT_LIFE_SECONDS else 0
                if short_lives[name] == SHORT_LIVES:
                    self._failure = child.last_words()
                    os.kill(os.getpid(), signal.SIGINT)
                    break
                self._tell(f"The {name} stopped and is being restarted; see {child.log}")
                child.start()
        self._stopped.wait()

    def _watch_room(self) -> None:
        """The processes take a full disk for an outage, and wait without a word."""
        with suppress(OSError):
            has_room = shutil.disk_usage(self._home.folder).free >= LEAST_ROOM
            if self._had_room and not has_room:
                self._tell(f"The disk that holds {self._home.folder} is full: free some space")
            self._had_room = has_room

    def _stop(self) -> None:
        self._stopping.set()
        try:
            if "postgres" in self.children and not self._lasting:
                # Its batch is finished or cancelled, and Celery takes two seconds to leave.
                self.children["worker"].kill()
            _stop_together(child for name, child in self.children.items() if name not in SERVERS)
            _stop_together(child for name, child in self.children.items() if name in SERVERS)
        finally:  # A second Ctrl-C ends the waiting. Postgres recovers at its next start.
            for child in self.children.values():
                child.kill()
            self._stopped.set()


def _stop_together(children: Iterable[Child]) -> None:
    for child in (children := list(children)):
        child.ask_to_stop()
    for child in children:
        child.wait(30)
