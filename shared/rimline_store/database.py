"""Connections to Postgres."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any

import orjson
import psycopg
from psycopg.pq import Format
from sqlalchemy import URL, Connection, Engine, create_engine, exc, func, make_url, select

from rimline_store.errors import SettingsError
from rimline_store.logs import first_line
from rimline_store.settings import ENCODING_ADVICE, Settings

OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError, psycopg.OperationalError)

# Without these, a connection whose server has vanished waits for hours.
TIMEOUTS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}

# The queue's statements are planned once, often while the tables are still empty. Their commits
# need not wait for the disk: whatever a crash takes back is pending again, and is done again.
QUEUE_SESSION = (
    "-c enable_seqscan=off -c synchronous_commit=off -c idle_in_transaction_session_timeout=120s"
)
# The best index for a query depends on the values of its filters. A page or a count stops early,
# where a bitmap scan would first read every match.
API_SESSION = (
    "-c plan_cache_mode=force_custom_plan -c random_page_cost=1.1 -c work_mem=16MB "
    "-c max_parallel_workers_per_gather=0 -c enable_bitmapscan=off"
)

# Each mixture of filters is a statement of its own, and takes over 100 KB once compiled.
STATEMENTS_KEPT = 100


class Lock(IntEnum):
    """Keys of Postgres's advisory locks."""

    MIGRATION = 0x52494D00
    DISPATCH = 0x52494D01
    FILES = 0x52494D02
    DISPATCHER_ALIVE = 0x52494D03


class BinaryCursor(psycopg.Cursor[Any]):
    """Reads `bytea` as it is, where the default would spell it in hexadecimal."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.format = Format.BINARY


def database_url(settings: Settings) -> URL:
    try:
        url = make_url(written := settings.required("database_url"))
    except (exc.ArgumentError, ValueError):
        url = None
    # What follows an @ in the password would be taken for the host, and printed as one.
    cut_short = url and re.match(r"[^:]*://[^:/]*:[^@]*@(?:(?!\?\w+=).)*@", written)
    if url is None or cut_short or not url.drivername.startswith("postgres"):
        raise SettingsError(
            f"RIMLINE_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME, {ENCODING_ADVICE}"
        )
    return url.set(drivername="postgresql+psycopg")


def connect(settings: Settings, *, connections: int = 1, session: str = QUEUE_SESSION) -> Engine:
    """An engine whose statements commit one by one. It must not cross a fork."""
    return create_engine(
        database_url(settings),
        isolation_level="AUTOCOMMIT",
        skip_autocommit_rollback=True,
        pool_size=connections,
        max_overflow=0,
        query_cache_size=STATEMENTS_KEPT,
        hide_parameters=True,
        json_deserializer=orjson.loads,
        connect_args={
            **TIMEOUTS,
            "options": f"-c jit=off {session}",
            "cursor_factory": BinaryCursor,
        },
    )


@contextmanager
def transaction(engine: Engine) -> Iterator[Connection]:
    """Statements that commit together."""
    with engine.connect().execution_options(isolation_level="READ COMMITTED") as db, db.begin():
        yield db


@contextmanager
def reporting_outages() -> Iterator[None]:
    """For a command that does not wait: an outage or a refusal becomes a one-line error."""
    try:
        yield
    except (*OUTAGES, exc.ProgrammingError) as error:
        raise SettingsError(f"cannot use RIMLINE_DATABASE_URL: {first_line(error)}") from error


def lock(db: Connection, key: Lock, *, shared: bool = False) -> None:
    """Waits for a lock, which lasts until the transaction ends."""
    take = func.pg_advisory_xact_lock_shared if shared else func.pg_advisory_xact_lock
    db.execute(select(take(key.value)))
