"""Routes that give a whole batch's results, in flat memory."""

import base64
from collections.abc import Iterable, Iterator
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from rimline.contour import Result
from rimline.exports import streams
from rimline.exports.formats import FORMATS, Export, Format
from rimline_services.api.service import PathId, Service, Shared, binary, plain_json
from rimline_services.schemas import Id, PackedResult, Page, Parameters
from rimline_store import batches, results
from rimline_store.errors import NotFoundError
from rimline_store.outlines import unpack_result

CHUNK_BYTES = 2**19
MEDIA_TYPES = sorted({Export(name).media_type for name in FORMATS})

router = APIRouter(prefix="/api/batches/{batch_id}", tags=["exports"])


class ExportQuery(Parameters):
    format: Format = "jsonl"
    objects: bool | None = Field(
        default=None, description="Only the distinct objects. The default suits the format."
    )
    top: int | None = Field(default=None, ge=1, description="The most contours an image.")
    min_score: float = Field(default=0.0, ge=0, le=1)
    tolerance: float = Field(default=0, ge=0, description="Simplify to within so many pixels.")
    max_vertices: int | None = Field(default=None, ge=3, le=2**31)


@router.get("/results", response_model=Page[PackedResult])
def packed_results(service: Shared, batch_id: PathId, after: Id | None = None) -> Response:
    """A page of results in the order of submission. The Python client reads these."""
    with service.engine.connect() as db:
        rows = results.results_after(db, batch_id, after or 0)
    items = [
        {
            **{name: getattr(row, name) for name in PackedResult.model_fields},
            "failure": results.failure_of(row),
            "points": base64.b64encode(row.points or b"").decode(),
        }
        for row in rows
    ]
    full = len(rows) == results.RESULTS_A_PAGE
    return plain_json({"items": items, "next": str(rows[-1].id) if full else None})


@router.get("/export", **binary(*MEDIA_TYPES))
def export_batch(
    service: Shared, batch_id: PathId, query: Annotated[ExportQuery, Query()]
) -> Response:
    """The batch as one file: a zip for the formats that have a file an image."""
    export = Export(**query.model_dump(exclude={"ticket"}))
    with service.engine.connect() as db:
        batches.check_intact(db, batch_id)
        name = batches.get_batch(db, batch_id).name
    file = ""

    def each_result() -> Iterator[Result]:
        nonlocal file
        for row in results.stream_rows(service.engine, batch_id):
            file = row.file
            yield unpack_result(row, row.points, results.failure_of(row))

    chunks = streams.stream(each_result(), export, lambda _: service.files.get(file))
    return _download(chunks, name + export.suffix, export.media_type)


@router.get("/boundary-maps", **binary("application/zip"))
def export_boundary_maps(service: Shared, batch_id: PathId) -> Response:
    """The batch's boundary maps as a zip of STEM.png."""
    with service.engine.connect() as db:
        batches.check_intact(db, batch_id)
        batch = batches.get_batch(db, batch_id)
    if not batch.boundaries:
        raise NotFoundError(f"batch {batch.name} did not ask for boundary maps")
    archive = streams.zipped(_boundary_maps(service, batch_id))
    return _download(archive, f"{batch.name}-boundaries.zip", "application/zip")


def _boundary_maps(service: Service, batch_id: int) -> streams.Files:
    names = streams.FileNames(".png")
    for row in results.stream_rows(service.engine, batch_id):
        with service.engine.connect() as db:
            png = results.boundary_map(db, row.id)
        if png:
            yield names.claim(row.name), png


def _download(chunks: Iterable[bytes], name: str, media_type: str) -> Response:
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
    return StreamingResponse(_joined(chunks), media_type=media_type, headers=headers)


def _joined(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Larger pieces, since each one costs a trip between two threads."""
    held = bytearray()
    for chunk in chunks:
        held += chunk
        if len(held) >= CHUNK_BYTES:
            yield bytes(held)
            held.clear()
    yield bytes(held)
