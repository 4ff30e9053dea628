"""Sending images a few dozen to a request, in bounded memory, leaving out what the store has."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from rimline.errors import RimlineError
from rimline.photos.source import Source, text_name
from rimline.photos.sources import walk
from rimline_services.client.connection import Connection, ServiceError
from rimline_services.schemas import MAX_NAME_LENGTH, Batch, Receipt

if TYPE_CHECKING:
    from rimline.evaluation.truth_files import Loader

FIRST_FILES, MOST_FILES = 8, 128
"""A small first request sets the workers going, and larger ones then cost less an image."""
MOST_BYTES = 16 * 2**20
FRAMING_BYTES = 4096
CONFLICT = 409


@dataclass
class Submission:
    batch: Batch
    added: int = 0
    known: int = 0
    """Images that an earlier submission to this batch had already added."""
    problems: list[str] = field(default_factory=list)
    """Images that were refused and truth that could not be used, each with its file's name."""
    notes: list[str] = field(default_factory=list)
    """Images that have no truth, and truth that has no image."""
    refused: dict[str, str] = field(default_factory=dict)
    """The causes of the service's refusals, by image. They are among `problems` too."""
    with_truth: set[str] = field(default_factory=set)
    """The images that were given truth this time. The others keep any that they had."""


@dataclass
class Parcel:
    """One request: a manifest, and the files that it names by their digests."""

    entries: list[dict[str, str]] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    size: int = 0


def derived_name(paths: Sequence[Path], truth: Path | None, recipe: object) -> str:
    """A batch name that is the same for as long as the files and the `recipe` are."""
    summary = sha256(repr(recipe).encode())

    def note(path: Path) -> None:
        summary.update(os.fsencode(os.path.abspath(path)) + b"\0")  # noqa: PTH100
        if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises where permission is denied)
            status = path.stat()
            summary.update(repr((status.st_size, status.st_ctime_ns)).encode())

    for path in [*paths, truth] if truth else paths:
        note(path)
        if path.is_dir():
            others = (lambda name: note(truth / name)) if truth and path is truth else len
            for source in walk([path], others):
                note(source.content if isinstance(source.content, Path) else path / source.name)
    return f"{text_name(paths[0].resolve().name)[:60] or 'photos'}-{summary.hexdigest()[:10]}"


class Uploader:
    def __init__(self, connection: Connection, batch: Batch, request_bytes: int) -> None:
        self.submission = Submission(batch)
        self._connection = connection
        self._request_bytes = request_bytes

    def send(
        self,
        items: Iterable[tuple[Source | str, "Loader | None"]],
        progress: Callable[[int], object] | None,
    ) -> Submission:
        """Each item is an image, or the name of a stored one, with its truth if it has any."""
        sent = 0
        for parcel in self._parcels(items):
            receipt = self._deliver(parcel)
            self.submission.added += receipt.added
            self.submission.known += receipt.known
            self.submission.problems += [f"{r.name}: {r.cause}" for r in receipt.refused]
            self.submission.refused |= {r.name: r.cause for r in receipt.refused}
            self.submission.with_truth |= {
                entry["name"]
                for entry in parcel.entries
                if "truth" in entry and entry["name"] not in self.submission.refused
            }
            sent += len(parcel.entries)
            if progress:
                progress(sent)
        return self.submission

    def _parcels(self, items: Iterable[tuple[Source | str, "Loader | None"]]) -> Iterator[Parcel]:
        parcel, most_files = Parcel(), FIRST_FILES
        for image, truth in items:
            if (wrapped := self._wrap(image, truth)) is None:
                continue
            entry, files = wrapped
            size = sum(map(len, files.values())) + FRAMING_BYTES
            too_big = parcel.size + size > min(MOST_BYTES, self._request_bytes)
            if parcel.entries and (too_big or len(parcel.entries) >= most_files):
                yield parcel
                parcel, most_files = Parcel(), min(2 * most_files, MOST_FILES)
            parcel.entries.append(entry)
            parcel.files |= files
            parcel.size += size
        if parcel.entries:
            yield parcel

    def _wrap(
        self, image: Source | str, truth: "Loader | None"
    ) -> tuple[dict[str, str], dict[str, bytes]] | None:
        entry = {"name": image if isinstance(image, str) else image.name}
        contents: dict[str, bytes] = {}
        if len(name := entry["name"]) > MAX_NAME_LENGTH:
            self.submission.problems.append(
                f"{name}: a name has at most {MAX_NAME_LENGTH} characters"
            )
            return None
        try:
            contents |= {"truth": truth().to_bytes()} if truth else {}
        except RimlineError as error:
            self.submission.problems.append(str(error))
        try:
            contents |= {"file": image.read()} if isinstance(image, Source) else {}
        except RimlineError as error:
            entry["failure"] = str(error)[:1000]
        if sum(map(len, contents.values())) + FRAMING_BYTES > self._request_bytes:
            contents = {}
            entry["failure"] = (
                f"the file is over the service's limit of {self._request_bytes:,} bytes"
            )
        digests = {kind: sha256(content).hexdigest() for kind, content in contents.items()}
        return entry | digests, {digests[kind]: content for kind, content in contents.items()}

    def _deliver(self, parcel: Parcel) -> Receipt:
        wanted = list(parcel.files)
        if parcel.size > MOST_BYTES // 64:  # Asking costs more than sending so little.
            answer = self._connection.request("POST", "/api/files/missing", json={"files": wanted})
            wanted = answer.json()["files"]
        try:
            return self._post(parcel, wanted)
        except ServiceError as error:
            if error.status != CONFLICT:
                raise
            return self._post(parcel, parcel.files)  # A file was deleted since the question.

    def _post(self, parcel: Parcel, wanted: Iterable[str]) -> Receipt:
        parts = [
            ("manifest", (None, orjson.dumps(parcel.entries), None)),
            *(("files", (sha, parcel.files[sha], "application/octet-stream")) for sha in wanted),
        ]
        path = f"/api/batches/{self.submission.batch.id}/images"
        return Receipt(**self._connection.request("POST", path, files=parts).json())
