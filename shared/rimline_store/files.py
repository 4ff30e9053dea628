"""Photos and ground truth, kept under their SHA-256 in a folder or in S3."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from rimline_store.errors import NotFoundError, SettingsError, StorageError
from rimline_store.logs import first_line

PARALLEL_CALLS = 32
PROBE = "probe"

T = TypeVar("T")


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _key(file: str) -> str:
    return f"{file[:2]}/{file}"


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        raise StorageError(f"the image store failed: {first_line(error)}") from error


def _check_aws_variables() -> None:
    """The mistakes on which the S3 client panics, or says only "builder error"."""
    for name, value in os.environ.items():
        if name.startswith("AWS_") and not value.isprintable():
            raise SettingsError(f"{name} has a line ending or another control character in it")
        if name in ("AWS_ENDPOINT", "AWS_ENDPOINT_URL") and value:
            plain = value.startswith("http://") and "AWS_ALLOW_HTTP" in os.environ
            if not (plain or value.startswith("https://")):
                raise SettingsError(
                    f"{name} must begin with https://, or with http:// beside AWS_ALLOW_HTTP=true"
                )


class FileStore:
    """`location` is a folder or `s3://BUCKET/PREFIX`, reached by the usual `AWS_*` variables."""

    def __init__(self, location: str) -> None:
        self._store: LocalStore | S3Store
        self._folder: Path | None = None
        self._threads = ThreadPoolExecutor(PARALLEL_CALLS)
        with _outages():
            if location.startswith("s3://"):
                _check_aws_variables()
                # The queue and the client do the waiting, so that no request hangs for minutes.
                self._store = S3Store.from_url(
                    location,
                    retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=10)},
                )
            elif "://" in location or location.lower().startswith(("s3:", "~")):
                raise SettingsError(
                    "RIMLINE_STORAGE must be a folder, spelled without ~, or s3://BUCKET/PREFIX"
                )
            else:
                self._folder = Path(location).absolute()
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._store = LocalStore(self._folder)

    def put(self, files: Mapping[str, bytes]) -> None:
        """Returns once the files, given by their digests, would outlive a power cut."""
        with _outages():
            self._each(lambda file: self._store.put(_key(file), files[file]), files)
            if self._folder and files:
                paths = [self._folder / _key(file) for file in files]
                folders = {self._folder, *(path.parent for path in paths)}
                # Side by side, so that the disk takes many flushes in one turn.
                list(self._threads.map(_flush, [*paths, *folders]))

    def get(self, file: str) -> bytes:
        with _outages():
            try:
                data = bytes(self._store.get(_key(file)).bytes())
            except FileNotFoundError:
                self.check()
                raise NotFoundError("its file is missing from the store: submit it again") from None
        if digest(data) != file:
            self.delete([file])
            raise NotFoundError("its file was damaged in the store: submit it again")
        return data

    def missing(self, files: Collection[str]) -> list[str]:
        """Those of the files that the store does not hold."""
        with _outages():
            sizes = self._each(self._size, files)
            return [file for file, size in zip(files, sizes, strict=True) if not size]

    def _size(self, file: str) -> int:
        try:
            return self._store.head(_key(file))["size"]
        except FileNotFoundError:
            return 0

    def _each(self, action: Callable[[str], T], files: Collection[str]) -> list[T]:
        """Side by side for S3, whose every call waits for the network."""
        return list((map if self._folder else self._threads.map)(action, files))

    def delete(self, files: Collection[str]) -> None:
        with _outages():
            self._each(self._delete, files)

    def _delete(self, file: str) -> None:
        with suppress(FileNotFoundError):
            self._store.delete(_key(file))

    def mark(self) -> None:
        """Leaves a small file by which `check` tells this store from an empty or unmounted one."""
        self.put({PROBE: b"rimline\n"})

    def check(self) -> None:
        if self.missing([PROBE]):
            raise StorageError("RIMLINE_STORAGE is not the store that `rimline migrate` set up")
