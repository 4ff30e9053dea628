"""What every request passes before its body is read: the token, and the limit on its size."""

import secrets

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rimline_services.api.service import Service
from rimline_store.database import OUTAGES
from rimline_store.tickets import redeem_ticket

PROTECTED = ("/api/", "/metrics")
UPLOADS = ("/images", "/truth")
MAX_JSON_BYTES = 2**20
HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'; base-uri 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
]


class Guard:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, received = Request(scope), 0
        is_upload = scope["path"].endswith(UPLOADS)
        limit = self._service.settings.max_request_bytes if is_upload else MAX_JSON_BYTES
        too_large = f"the request is over the limit of {limit:,} bytes"

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, too_large)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *HEADERS]
            await send(message)

        answer = self._app
        if scope["path"].startswith(PROTECTED) and not await self._authorized(request):
            detail = "send the service's token as `Authorization: Bearer TOKEN` (RIMLINE_TOKEN)"
            if "authorization" in request.headers:
                detail = f"the token is wrong: {detail}"
            answer = JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        elif int(request.headers.get("content-length", 0)) > limit:
            answer = JSONResponse({"detail": too_large}, 413)
        return await answer(scope, receive_within_limit, send_with_headers)

    async def _authorized(self, request: Request) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return secrets.compare_digest(token.strip().encode(), self._service.token.encode())
        ticket = request.query_params.get("ticket") if request.method == "GET" else None
        return bool(ticket) and await run_in_threadpool(self._redeem, str(ticket))

    def _redeem(self, ticket: str) -> bool:
        try:
            with self._service.engine.connect() as db:
                return redeem_ticket(db, ticket)
        except OUTAGES:
            return False
