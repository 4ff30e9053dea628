"""Routes that take images and ground truth. Only bytes arrive: never a path or a URL."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from rimline.errors import ImageError, OptionError
from rimline.photos import archives, read_header
from rimline.photos.source import Source, is_clutter
from rimline_services.api.manifests import MAX_MANIFEST_BYTES, read_manifest
from rimline_services.api.service import PathId, Service, Shared
from rimline_services.schemas import MAX_FILES, MAX_NAME_LENGTH, Digests, Receipt
from rimline_store import ingestion, queries
from rimline_store.errors import ConflictError, TooLargeError
from rimline_store.files import digest

MAX_ARCHIVED_FILES = 20_000
BINARY = {"type": "string", "format": "binary"}
FORM = {
    "files": {
        "type": "array",
        "items": BINARY,
        "description": "Images, or zip or tar archives of them. A part's file name is its name.",
    },
    "manifest": {
        "type": "string",
        "description": "A JSON list of {name, file, truth, failure}, where `file` and `truth` are "
        "SHA-256 digests of parts of this request or of stored files. It then names the images.",
    },
}

router = APIRouter(prefix="/api", tags=["uploads"])
log = logging.getLogger(__name__)
# A request waits on disk, and is in memory only while it is being stored.
_in_memory = threading.BoundedSemaphore(4)


def _body(media_type: str, schema: object) -> dict[str, object]:
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}


@router.post("/files/missing")
def missing_files(service: Shared, offered: Digests) -> Digests:
    """Which of these files the store lacks, so that an upload can leave out the rest."""
    return Digests(files=service.files.missing(offered.files))


@router.post(
    "/batches/{batch_id}/images",
    openapi_extra=_body("multipart/form-data", {"type": "object", "properties": FORM}),
)
async def add_images(
    service: Shared,
    batch_id: PathId,
    request: Request,
    encoded: Annotated[bool, Query(description="The files' names are percent-encoded.")] = False,
) -> Receipt:
    """Add images to a batch. Repeating the request adds nothing twice."""
    try:
        form = await request.form(max_files=2 * MAX_FILES, max_part_size=MAX_MANIFEST_BYTES)
    except HTTPException as error:
        if "maximum" in error.detail.lower():
            raise TooLargeError(error.detail) from error
        raise
    except ValueError as error:
        raise HTTPException(400, "the body is not valid multipart/form-data") from error
    try:
        manifest = form.get("manifest")
        parts = [
            p for _, p in form.multi_items() if isinstance(p, UploadFile) and p is not manifest
        ]
        if manifest is not None:
            return await run_in_threadpool(_ingest_listed, service, batch_id, parts, manifest)
        if not parts:
            raise OptionError("send the images as files in a form, as in `curl -F files=@a.jpg`")
        for part in parts if encoded else ():
            part.filename = unquote(part.filename or "")
        return await run_in_threadpool(_ingest, service, batch_id, parts)
    finally:
        await form.close()


def _ingest_listed(
    service: Service, batch_id: int, parts: Sequence[UploadFile], manifest: str | UploadFile
) -> Receipt:
    with _in_memory:
        contents = (part.file.read() for part in parts)
        entries, files = read_manifest(manifest, {digest(c): c for c in contents})
        return _store(service, batch_id, entries, files)


def _ingest(service: Service, batch_id: int, parts: Sequence[UploadFile]) -> Receipt:
    with _in_memory:
        entries, files, others = [], {}, list[str]()
        for source in _unpacked(parts, service.settings.max_request_bytes, others.append):
            if "\0" in source.name or not 0 < len(source.name) <= MAX_NAME_LENGTH:
                raise OptionError(f"each file needs a name of 1 to {MAX_NAME_LENGTH} characters")
            file = None
            if not source.failure:
                file = digest(source.read())
                files[file] = source.read()
            entries.append(ingestion.Entry(source.name, file, failure=source.failure))
        if len(entries) == len(files) == 1:
            _refuse_too_many_pixels(entries[0].name, *files.values())
        receipt = _store(service, batch_id, entries, files)
    return receipt.model_copy(update={"passed_over": len(others)})


def _refuse_too_many_pixels(name: str, content: bytes) -> None:
    """A lone image is refused. Among others it fails alone, when a worker reads its header."""
    try:
        read_header(content)
    except ImageError as error:
        if "over the limit" in str(error):
            raise TooLargeError(f"{name}: {error}") from error


def _unpacked(
    parts: Sequence[UploadFile], max_bytes: int, passed_over: Callable[[str], object]
) -> Iterator[Source]:
    """Each image, with archives opened. Together they may hold what one request may."""
    size, sources = 0, (s for part in parts for s in _sources(part, max_bytes, passed_over))
    for number, source in enumerate(sources, 1):
        size += 0 if source.failure else len(source.read())
        if size > max_bytes or number > MAX_ARCHIVED_FILES or "expands" in (source.failure or ""):
            raise TooLargeError(
                f"the archive expands past the limit of {max_bytes:,} bytes or "
                f"{MAX_ARCHIVED_FILES:,} images; `rimline submit` takes one of any size"
            )
        yield source


def _sources(
    part: UploadFile, max_bytes: int, passed_over: Callable[[str], object]
) -> Iterator[Source]:
    name = (part.filename or "").encode(errors="backslashreplace").decode()
    if name.lower().endswith(archives.SUFFIXES):
        yield from archives.members(part.file, name, f"{name}/", passed_over, max_bytes)
    elif not is_clutter(name.rpartition("/")[2]):
        yield Source(name, part.file.read())


def _store(
    service: Service, batch_id: int, entries: Sequence[ingestion.Entry], files: dict[str, bytes]
) -> Receipt:
    limit = service.settings.max_backlog
    receipt = ingestion.add_images(service.engine, service.files, batch_id, entries, files, limit)
    log.info("batch=%d has %d more images", batch_id, receipt.added)
    return Receipt.model_validate(asdict(receipt))


@router.put("/images/{image_id}/truth", openapi_extra=_body("application/octet-stream", BINARY))
async def attach_truth(service: Shared, image_id: PathId, request: Request) -> Receipt:
    """Give an image a mask or a BSDS `.mat` file. It is scored with no second extraction."""
    return await run_in_threadpool(_attach_truth, service, image_id, await request.body())


def _attach_truth(service: Service, image_id: int, content: bytes) -> Receipt:
    from rimline.evaluation.truth_files import read_truth

    with service.engine.connect() as db:
        image = queries.get_image(db, image_id)
    if image.file is None:
        raise ConflictError(f"{image.name} has no file: {image.failure}")
    with _in_memory:
        truth = read_truth(content, f"the truth of {image.name}")
    if image.width:
        truth.check_size(image.width, image.height)
    sha = digest(data := truth.to_bytes())
    return _store(service, image.batch_id, [ingestion.Entry(image.name, truth=sha)], {sha: data})
