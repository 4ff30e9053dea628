"""Routes that show one image: its file, a preview, its truth, its boundary map and its scales."""

import threading
from typing import Annotated

from fastapi import APIRouter, Query, Response

from rimline.options import Options
from rimline.photos import read_photo
from rimline_services.api.service import PathId, Service, Shared, binary, plain_json
from rimline_services.schemas import TruthOutlines
from rimline_store import batches, queries, results
from rimline_store.errors import ConflictError, NotFoundError

# An id never changes its photo, but a reset database hands out the same ids again.
CACHED = {"Cache-Control": "private, max-age=60"}

router = APIRouter(prefix="/api/images/{image_id}", tags=["images"])
# A page of thumbnails asks for dozens at once, and a huge photo takes hundreds of megabytes.
_decoding = threading.BoundedSemaphore(2)


def _stored(service: Service, image_id: int, column: str) -> bytes:
    with service.engine.connect() as db:
        image = queries.get_image(db, image_id)
    if (file := getattr(image, column)) is None:
        raise NotFoundError(f"image {image_id} has no {column}")
    try:
        return service.files.get(file)
    except NotFoundError as error:
        raise NotFoundError(f"{image.name}: {error}") from error


@router.get("/file", **binary("application/octet-stream"))
def get_file(service: Shared, image_id: PathId) -> Response:
    """The file as it was uploaded."""
    return Response(_stored(service, image_id, "file"), media_type="application/octet-stream")


@router.get("/preview", **binary("image/jpeg"))
def get_preview(
    service: Shared,
    image_id: PathId,
    size: Annotated[int, Query(ge=16, le=4096, description="The most for the long side.")] = 320,
) -> Response:
    """The upright photo as a JPEG, whatever its own format."""
    from rimline.exports.pictures import encode

    with _decoding:
        pixels = read_photo(_stored(service, image_id, "file"), size).pixels
    return Response(encode(pixels, ".jpg"), media_type="image/jpeg", headers=CACHED)


@router.get("/truth", response_model=TruthOutlines)
def get_truth(service: Shared, image_id: PathId) -> Response:
    """The outlines of the true objects."""
    from rimline.evaluation.scores import outlines
    from rimline.evaluation.truth import Truth

    with _decoding:
        truth = Truth.from_bytes(_stored(service, image_id, "truth"))
        rings = [ring for region in truth.objects for ring in outlines(region)]
    return plain_json({"width": truth.width, "height": truth.height, "outlines": rings})


@router.get("/truth/file", **binary("application/octet-stream"))
def get_truth_file(service: Shared, image_id: PathId) -> Response:
    """The ground truth as `Truth.from_bytes` reads it."""
    return Response(_stored(service, image_id, "truth"), media_type="application/octet-stream")


@router.get("/boundary-map", **binary("image/png"))
def get_boundary_map(service: Shared, image_id: PathId) -> Response:
    """The thin 8-bit boundary map, in a batch that asked for them."""
    with service.engine.connect() as db:
        if (png := results.boundary_map(db, image_id)) is None:
            raise NotFoundError(f"image {image_id} has no boundary map")
    return Response(png, media_type="image/png")


@router.get("/scales", **binary("image/png"))
def get_scales(service: Shared, image_id: PathId) -> Response:
    """A picture of the tangents, the prior and the contours at each scale, computed afresh."""
    from rimline.evaluation.scale_picture import scale_picture

    with service.engine.connect() as db:
        batch = batches.get_batch(db, queries.get_image(db, image_id).batch_id)
    if batch.model != service.model.version:
        raise ConflictError(f"the batch has model {batch.model}, which the API has not been given")
    with _decoding:
        photo = _stored(service, image_id, "file")
        png = scale_picture(photo, Options(**batch.options), service.model, ".png")
    return Response(png, media_type="image/png", headers=CACHED)
