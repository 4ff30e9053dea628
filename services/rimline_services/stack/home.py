"""RIMLINE_HOME: the private stack's data, its token, and the lock that admits one stack."""

import fcntl
import json
import os
import secrets
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO

from rimline_store.errors import SettingsError


@dataclass(frozen=True)
class Running:
    url: str
    lasting: bool
    """Whether it is `rimline up`, which others may rely on, or a `rimline run`, which ends."""


@contextmanager
def exclusively(path: Path, on_wait: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Holds a file's lock, which the system frees however the process ends."""
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def is_locked(path: Path) -> bool:
    with suppress(OSError), path.open() as file:
        return _is_held(file)
    return False


def _is_held(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False


class Home:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser().absolute()
        self.lock = self.folder / "lock"
        self.logs = self.folder / "logs"
        self.images = self.folder / "images"
        self._service = self.folder / "service.json"
        self._awaited = self.folder / "awaited"

    def create(self) -> None:
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.logs.mkdir(mode=0o700, exist_ok=True)
            self._awaited.touch()  # By the home's owner, before root can.
        except OSError as error:
            advice = "set RIMLINE_HOME to a folder that you can write to"
            raise SettingsError(f"{error.filename}: {error.strerror}; {advice}") from error
        for part in self.images.glob("??"):  # Uploads would take it for an outage, and wait.
            if not os.access(part, os.W_OK):
                raise SettingsError(
                    f"{part}: no permission to write here; if another user has run Rimline in "
                    f"{self.folder}, take that folder back with `chown -R`"
                )
        with suppress(FileNotFoundError):  # A home may have been restored without its modes.
            (self.folder / "token").chmod(0o600)

    def token(self) -> str:
        """Made at the first start, in a file that only its owner can read."""
        path = self.folder / "token"
        if not path.exists() or not path.stat().st_size:
            with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(secrets.token_urlsafe() + "\n")
        return path.read_text().strip()

    @contextmanager
    def announcing(self, running: Running) -> Iterator[None]:
        """Tells clients where the stack is, for as long as this process lives."""
        draft = self._service.with_suffix(".new")
        draft.write_text(json.dumps(asdict(running)))
        with exclusively(draft):
            draft.replace(self._service)
            try:
                yield
            finally:
                self._service.unlink(missing_ok=True)

    @contextmanager
    def awaiting(self, work: object) -> Iterator[Callable[[], bool]]:
        """Tells other processes that this one waits for some work, by locking one byte of a file.

        Gives a function that stops waiting, and says whether no other process still does.
        """

        def leave() -> bool:
            fcntl.lockf(file, fcntl.LOCK_UN, 1, byte)
            try:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
            except (BlockingIOError, PermissionError):
                return False
            return True

        byte = zlib.crc32(repr(work).encode())
        with self._awaited.open("a+") as file:
            fcntl.lockf(file, fcntl.LOCK_SH, 1, byte)
            yield leave

    def running(self) -> Running | None:
        """A killed stack's port may have passed to a stranger, so only a locked file counts."""
        with suppress(FileNotFoundError), self._service.open() as file:
            return Running(**json.load(file)) if _is_held(file) else None
        return None
