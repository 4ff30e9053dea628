"""Reaching Redis, with no part of its password in any message."""

import logging
import time
from urllib.parse import urlsplit

from celery import Celery
from kombu.exceptions import KombuError
from redis import AuthenticationError, RedisError, ResponseError

from rimline_store.errors import SettingsError
from rimline_store.logs import first_line
from rimline_store.settings import ENCODING_ADVICE, Settings

BROKER_OUTAGES = (KombuError, RedisError, OSError)
FIRST_PAUSE, LONGEST_PAUSE = 0.05, 2.0

log = logging.getLogger(__name__)


def broker_url(settings: Settings) -> str:
    if not _is_sound(url := settings.required("broker_url")):
        raise SettingsError(
            f"RIMLINE_BROKER_URL must be redis://:PASSWORD@HOST:PORT/0, {ENCODING_ADVICE}"
        )
    if url.startswith("rediss:") and "ssl_cert_reqs" not in url:  # Kombu would trust any server.
        return f"{url}{'&' if '?' in url else '?'}ssl_cert_reqs=required"
    return url


def _is_sound(text: str) -> bool:
    """Kombu would take a misplaced password for a host, port or user, and print it as one."""
    if text.startswith("redis+socket://"):
        return True
    try:
        url = urlsplit(text)
        _port, _database = url.port, int(url.path.strip("/") or 0)
    except ValueError:
        return False
    misplaced = "@" in url.query + url.fragment or (url.username and url.password is None)
    return url.scheme in ("redis", "rediss") and not misplaced


def wait_for_broker(app: Celery) -> None:
    """Returns once Redis answers, so that a process which cannot use it never counts as alive."""
    pause = FIRST_PAUSE
    while True:
        try:
            with app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0, reraise_as_library_errors=False)
                return
        except (AuthenticationError, ResponseError) as error:
            raise SettingsError(f"cannot use RIMLINE_BROKER_URL: {first_line(error)}") from error
        except BROKER_OUTAGES as error:
            log.warning("waiting for Redis: %s", first_line(error))
        time.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE)
