"""One method for each thing that the service does."""

import base64
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import orjson

from rimline.contour import Result
from rimline.errors import RimlineError
from rimline.options import Cues, Options
from rimline.photos.source import Source
from rimline.photos.sources import walk
from rimline_services.client import naming
from rimline_services.client.connection import NOT_FOUND, Connection, ServiceError
from rimline_services.client.submission import Submission, Uploader, derived_name
from rimline_services.schemas import (
    MAX_PAGE,
    Batch,
    Evaluation,
    Image,
    ImageSort,
    ImageState,
    PackedResult,
    Status,
    StoredContour,
)
from rimline_store.outlines import unpack_result

if TYPE_CHECKING:
    from rimline.evaluation.truth import Truth
    from rimline.evaluation.truth_files import Loader

BatchLike = Batch | int | str
"""A batch, its id or its name."""
PathLike = str | os.PathLike[str]
Progress = Callable[[int], object]


class Client:
    """With no arguments it uses RIMLINE_URL and RIMLINE_TOKEN, or else a running `rimline up`.

    Requests are repeated through an outage of up to `patience` seconds; `on_delay` is told why.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        patience: float = 600,
        on_delay: Callable[[str], object] | None = None,
    ) -> None:
        self.connection = Connection(url, token, patience, on_delay)
        self.last_opened: Batch | None = None
        """The batch to cancel or resume, should `submit` be interrupted."""
        self._request_bytes: int | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    def status(self) -> Status:
        return Status(**self._json("/api/status"))

    def submit(
        self,
        paths: PathLike | Iterable[PathLike],
        options: Options | None = None,
        *,
        name: str | None = None,
        truth: PathLike | None = None,
        boundaries: Cues | None = None,
        model: str | None = None,
        progress: Progress | None = None,
        passed_over: Callable[[str], object] = len,
    ) -> Submission:
        """Send files, folders and archives as a batch. The same call again resumes it."""
        inputs = [Path(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
        if next(walk(inputs), None) is None:
            raise RimlineError(f"no images in {', '.join(map(str, inputs))}")
        options, model = options or Options(), model or self.status().model
        truth = Path(truth) if truth else None
        loaders, problems, notes = _match(truth, (source.name for source in walk(inputs)))
        name = name or derived_name(inputs, truth, (options, boundaries, model))
        batch = self.open_batch(name, options, boundaries=boundaries, model=model)
        submission = self.upload(batch, walk(inputs, passed_over), loaders, progress)
        if batch.cancelled or batch.failed:  # Afterwards: the upload restores any lost files.
            self.retry(batch)
        submission.problems[:0], submission.notes = problems, notes
        submission.batch = self.batch(batch)
        return submission

    def open_batch(
        self,
        name: str,
        options: Options | None = None,
        *,
        boundaries: Cues | None = None,
        model: str | None = None,
    ) -> Batch:
        """An empty batch, or the existing one that has this name and these options."""
        wanted = {"name": name, "boundaries": boundaries, "model": model}
        body = {**wanted, "options": asdict(options or Options())}
        self.last_opened = Batch(
            **self.connection.request("POST", "/api/batches", json=body).json()
        )
        return self.last_opened

    def upload(
        self,
        batch: BatchLike,
        sources: Iterable[Source],
        truths: Mapping[str, "Loader"] | None = None,
        progress: Progress | None = None,
    ) -> Submission:
        """Add images such as `Source("cat.jpg", data)`. `truths` goes by their names."""
        items = ((source, (truths or {}).get(source.name)) for source in sources)
        return self._uploader(batch).send(items, progress)

    def attach_truth(
        self, batch: BatchLike, truth: PathLike, progress: Progress | None = None
    ) -> Submission:
        """Score a stored batch against ground truth, with no second extraction."""
        loaders, problems, notes = _match(Path(truth), (i.name for i in self.images(batch)))
        submission = self._uploader(batch).send(loaders.items(), progress)
        submission.problems[:0], submission.notes = problems, notes
        submission.batch = self.batch(batch)
        return submission

    def batches(self) -> Iterator[Batch]:
        """Newest first."""
        return (Batch(**item) for item in self._pages("/api/batches"))

    def batch(self, batch: BatchLike) -> Batch:
        """A batch as it is now. Text is taken as a name, and failing that as an id."""
        if isinstance(batch, str):
            return next(naming.candidates(self.connection, batch))
        return Batch(**self._json(self._path(batch)))

    def wait(self, batch: BatchLike, progress: Callable[[Batch], object] | None = None) -> Batch:
        """Returns when no image is pending. `progress` is called about once a second."""
        path = self._path(batch)
        while True:
            current = Batch(**self._json(path, wait=1))
            if progress:
                progress(current)
            if current.state != "running":
                return current

    def cancel(self, batch: BatchLike) -> Batch:
        return Batch(**self.connection.request("POST", f"{self._path(batch)}/cancel").json())

    def retry(self, batch: BatchLike) -> Batch:
        """Queue the failed and the cancelled images again."""
        return Batch(**self.connection.request("POST", f"{self._path(batch)}/retry").json())

    def delete(self, batch: BatchLike, *, wait: bool = True) -> None:
        """Delete a batch, and wait until its storage is free. Text must mean one batch only."""
        batch = naming.sole(self.connection, batch) if isinstance(batch, str) else batch
        self.connection.request("DELETE", path := self._path(batch))
        try:
            while wait and self._json(path):
                time.sleep(0.2)
        except ServiceError as error:
            if error.status != NOT_FOUND:
                raise

    def results(self, batch: BatchLike) -> Iterator[Result]:
        """Every image's contours or failure, in the order of submission."""
        return (result for _, result in self.packed_results(batch))

    def packed_results(self, batch: BatchLike) -> Iterator[tuple[PackedResult, Result]]:
        """Each result beside its record, which has the image's id and any fault in its truth."""
        for item in self._pages(f"{self._path(batch)}/results"):
            record = PackedResult(**item)
            yield record, unpack_result(record, base64.b64decode(record.points), record.failure)

    def contours(
        self, batch: BatchLike | None = None, *, limit: int | None = None, **query: Any
    ) -> Iterator[StoredContour]:
        """Up to `limit` contours that pass the filters of `schemas.ContourQuery`."""
        query["batch"] = None if batch is None else self._id(batch)
        for region in ("overlaps", "within"):
            if not isinstance(query.get(region), str | None):
                query[region] = ",".join(map(str, query[region]))
        items = self._pages("/api/contours", limit=min(limit or MAX_PAGE, MAX_PAGE), **query)
        for item in islice(items, limit):
            yield StoredContour.model_construct(**item)

    def images(
        self,
        batch: BatchLike,
        *,
        state: ImageState | None = None,
        name: str | None = None,
        sort: ImageSort = "id",
    ) -> Iterator[Image]:
        """A batch's images, without their contours."""
        path = f"{self._path(batch)}/images"
        items = self._pages(path, state=state, name=name, sort=sort, limit=MAX_PAGE)
        return (Image(**item) for item in items)

    def image(self, batch: BatchLike, name: str) -> Image:
        for image in self.images(batch, name=name):
            if image.name == name:
                return image
        raise ServiceError(f"the batch has no image {name}", NOT_FOUND)

    def photo(self, image_id: int) -> bytes:
        """The file as it was uploaded."""
        return self.connection.request("GET", f"/api/images/{image_id}/file").content

    def boundary_map(self, image_id: int) -> bytes:
        """A PNG file."""
        return self.connection.request("GET", f"/api/images/{image_id}/boundary-map").content

    def truth(self, image_id: int) -> "Truth":
        from rimline.evaluation.truth import Truth

        response = self.connection.request("GET", f"/api/images/{image_id}/truth/file")
        return Truth.from_bytes(response.content)

    def evaluation(self, batch: BatchLike) -> Evaluation:
        return Evaluation(**self._json(f"{self._path(batch)}/evaluation"))

    def gallery_link(self) -> str:
        """A link that signs one browser in, within ten minutes."""
        ticket = self.connection.request("POST", "/api/tickets").json()["ticket"]
        return f"{self.connection.url.rstrip('/')}/#ticket={ticket}"

    def _uploader(self, batch: BatchLike) -> Uploader:
        self._request_bytes = self._request_bytes or self.status().limits.request_bytes
        batch = batch if isinstance(batch, Batch) else self.batch(batch)
        return Uploader(self.connection, batch, self._request_bytes)

    def _id(self, batch: BatchLike) -> int:
        if isinstance(batch, str):
            return self.batch(batch).id
        return batch if isinstance(batch, int) else batch.id

    def _path(self, batch: BatchLike) -> str:
        return f"/api/batches/{self._id(batch)}"

    def _json(self, path: str, **query: Any) -> Any:
        given = {name: value for name, value in query.items() if value is not None}
        return orjson.loads(self.connection.request("GET", path, params=given).content)

    def _pages(self, path: str, **query: Any) -> Iterator[dict[str, Any]]:
        while True:
            page = self._json(path, **query)
            yield from page["items"]
            if page["next"] is None:
                return
            query["after"] = page["next"]


def _match(
    truth: Path | None, names: Iterable[str]
) -> tuple[dict[str, "Loader"], list[str], list[str]]:
    """The truth of each image, what was ambiguous, and what was left over."""
    if truth is None:
        return {}, [], []
    from rimline.evaluation.truth_files import match_truth

    matching = match_truth(truth, names)
    return matching.loaders, matching.ambiguous, matching.unmatched
