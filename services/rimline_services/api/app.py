"""The FastAPI application, and how errors become responses."""

import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from psycopg.errors import UndefinedTable
from sqlalchemy.exc import ProgrammingError
from starlette.requests import ClientDisconnect

from rimline.errors import RimlineError
from rimline_services.api import batches, exports, images, operations, queries, uploads
from rimline_services.api.guard import Guard
from rimline_services.api.service import Service
from rimline_services.schemas import Problem
from rimline_store import errors
from rimline_store.database import OUTAGES
from rimline_store.logs import first_line
from rimline_store.settings import Settings

GALLERY = Path(__file__).parents[1] / "gallery"
STATUS_OF: dict[type[Exception], int] = {
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    errors.BacklogError: 429,
    errors.StorageError: 503,
}
PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": meaning}
    for status, meaning in {
        400: "The body is malformed.",
        401: "The token is missing or wrong.",
        404: "There is no such batch, image or file.",
        409: "The request contradicts what is stored.",
        413: "Past a limit on bytes, files, pixels or an archive's expansion.",
        422: "A parameter or a file is not valid.",
        429: "The backlog is full. Send the same request after `Retry-After` seconds.",
        503: "Postgres or the image store is unavailable. Send the same request later.",
    }.items()
}

log = logging.getLogger(__name__)


def make_api(settings: Settings) -> FastAPI:
    service = Service(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        service.engine.dispose()

    app = FastAPI(
        title="Rimline",
        summary="Closed outlines of the salient objects in large batches of photos.",
        version="1",
        lifespan=lifespan,
        docs_url=None,  # Those pages load their scripts from elsewhere.
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    app.add_middleware(Guard, service=service)
    described = [Depends(HTTPBearer(auto_error=False))]  # `Guard` does the checking.
    for module in (uploads, batches, queries, images, exports, operations):
        app.include_router(module.router, dependencies=described, responses=PROBLEMS)
    app.include_router(operations.probes, responses={503: PROBLEMS[503]})
    app.mount("/", StaticFiles(directory=GALLERY, html=True, check_dir=False))
    for kind in (
        RimlineError,
        RequestValidationError,
        ClientDisconnect,
        ProgrammingError,
        *OUTAGES,
    ):
        app.add_exception_handler(kind, _problem)
    return app


async def _problem(request: Request, error: Exception) -> JSONResponse:
    status, detail = STATUS_OF.get(type(error), 422), str(error)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][1:] or first["loc"]))
        detail = f"{place}: {first['msg']}".encode(errors="replace").decode()
    elif isinstance(error, OUTAGES):
        status, detail = 503, "the database is unavailable"
    elif isinstance(error, ProgrammingError):
        if not isinstance(error.orig, UndefinedTable):
            raise error
        status, detail = 503, "the database has no tables: run `rimline migrate`"
    if status == 503:
        log.warning("%s %r: %s", request.method, request.url.path, first_line(error))
    headers = {"Retry-After": "2"} if status in (429, 503) else None
    return JSONResponse({"detail": detail}, status, headers)


def serve(settings: Settings, listener: socket.socket) -> None:
    config = uvicorn.Config(
        make_api(settings),
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        timeout_keep_alive=30,
        timeout_graceful_shutdown=10,
    )
    uvicorn.Server(config).run([listener])
