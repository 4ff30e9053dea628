"""Requests that outlast an outage. Every route is safe to repeat."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import httpx

from rimline.errors import RimlineError
from rimline_services.stack.home import Home
from rimline_store.settings import read_settings

LOOPBACK = ("127.0.0.1", "localhost", "::1")
NOT_FOUND, NOT_ALLOWED = 404, 405
BACKLOG_FULL = 429
UNAVAILABLE = (502, 503, 504)
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 2.0

log = logging.getLogger(__name__)


class ServiceError(RimlineError):
    """The service refused a request (`status` is its HTTP status) or could not be reached."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def _locate(url: str | None, token: str | None) -> tuple[str, str, Home | None]:
    """The arguments, else the settings, else the private stack that is running, with its home."""
    settings = read_settings()
    home, url = Home(settings.home), url or settings.url
    token = token or (settings.token.get_secret_value() if settings.token else None)
    # The private stack's token goes to the private stack alone.
    if not (url and token) and (running := home.running()) and url in (None, running.url):
        return running.url, token or home.token(), home
    if not url:
        raise ServiceError("no service is running: start `rimline up`, or set RIMLINE_URL")
    if not token:
        raise ServiceError(f"set RIMLINE_TOKEN to the token of {url}")
    return url, token, None


class Connection:
    def __init__(
        self,
        url: str | None,
        token: str | None,
        patience: float,
        on_delay: Callable[[str], object] | None,
    ) -> None:
        self.url, token, self._home = _locate(url, token)
        try:
            base = httpx.URL(self.url if "://" in self.url else f"http://{self.url}")
        except httpx.InvalidURL as error:
            raise ServiceError(f"RIMLINE_URL is not a URL: {error}") from error
        self._http = httpx.Client(
            base_url=base,
            headers={b"Authorization": b"Bearer " + token.strip().encode()},
            timeout=httpx.Timeout(120, connect=10),
            trust_env=base.host not in LOOPBACK,  # A proxy has no business with this machine.
        )
        self._patience = patience
        self._on_delay = on_delay or log.warning
        self._reached = False

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, path: str, **details: Any) -> httpx.Response:
        """Waits out a full backlog, and the outage of a service that has answered before."""
        deadline, pause, told = math.inf, FIRST_PAUSE, None
        while True:
            try:
                return self.request_once(method, path, **details)
            except ServiceError as error:
                if error.status == BACKLOG_FULL:
                    deadline = math.inf
                elif self._reached and error.status in (None, *UNAVAILABLE):
                    deadline = min(deadline, time.monotonic() + self._patience)
                else:
                    raise
                if time.monotonic() >= deadline:
                    raise
                if (kind := error.status or str(error)) != told:
                    told = kind
                    self._on_delay(f"Waiting to try again: {error}")
            time.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE)

    def stream(self, path: str, **query: Any) -> Iterator[bytes]:
        """A download of any size, piece by piece. It is not repeated if it breaks off."""
        self._follow_stack()
        try:
            with self._http.stream("GET", path, params=query) as response:
                if not response.is_success:
                    response.read()
                    raise self._refusal(response)
                yield from response.iter_bytes()
        except httpx.RequestError as error:
            raise ServiceError(f"the download from {self.url} broke off: {error}") from error

    def request_once(self, method: str, path: str, **details: Any) -> httpx.Response:
        self._follow_stack()
        try:
            response = self._http.request(method, path, **details)
        except httpx.RequestError as error:
            raise ServiceError(f"cannot reach the service at {self.url}: {error}") from error
        if not response.is_success:
            raise self._refusal(response)
        self._reached = True
        return response

    def _follow_stack(self) -> None:
        """A private stack may come back on another port, and its old one pass to a stranger."""
        if self._home:
            if (running := self._home.running()) is None:
                raise ServiceError("the private service has stopped: start `rimline up`")
            if running.url != self.url:
                self.url = self._http.base_url = running.url

    def _refusal(self, response: httpx.Response) -> ServiceError:
        status, phrase = response.status_code, httpx.codes.get_reason_phrase(response.status_code)
        with suppress(ValueError, LookupError, TypeError):
            if (detail := response.json()["detail"]) != phrase:
                return ServiceError(detail, status)
        detail = f"{self.url} answered {status} {phrase}"
        if status in (NOT_FOUND, NOT_ALLOWED):
            detail += f" to {response.url.path}: RIMLINE_URL is the service's root, with no /api"
        return ServiceError(detail, status)
