"""A real private stack for the whole session: Postgres, Redis, the API, a dispatcher, workers."""

from contextlib import contextmanager

import pytest
from pydantic import SecretStr
from sqlalchemy import text

from benchmarks.service_rig import until
from rimline_services.client import Client
from rimline_services.stack.stack import Stack
from rimline_store import activity
from rimline_store.database import API_SESSION, connect, database_url
from rimline_store.plans import choose_plan
from rimline_store.schema import migrate
from rimline_store.settings import Settings


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """The running stack, with its `url`, `token` and `settings`."""
    settings = Settings(
        home=tmp_path_factory.mktemp("home"),
        port=0,
        processes=2,
        lease=3,
        database_url=None,
        broker_url=None,
        storage=None,
        model=None,
    )
    with Stack(settings, lasting=True) as stack, Client(stack.url, stack.token) as client:
        until(lambda: sum((now := client.status()).workers.values()) == 2 and now.dispatchers)
        yield stack


@pytest.fixture
def client(service):
    with Client(service.url, service.token, patience=20) as client:
        yield client


@pytest.fixture
def db(service):
    engine = connect(service.settings)
    with engine.connect() as connection:
        yield connection
    engine.dispose()


@pytest.fixture
def empty(service, db):
    """The settings of a new, empty database."""
    db.execute(text("CREATE DATABASE empty"))
    url = database_url(service.settings).set(database="empty").render_as_string(False)
    yield service.settings.model_copy(update={"database_url": SecretStr(url)})
    db.execute(text("DROP DATABASE empty WITH (FORCE)"))


@pytest.fixture
def counted(db):
    """A context that gives, once it ends, how far some of the workers' counters rose within it."""

    def settled():
        # A worker's counts arrive with its heartbeat.
        for _ in range(2):
            beat = db.scalar(text("SELECT max(due) FROM workers"))
            until(lambda beat=beat: db.scalar(text("SELECT min(due) FROM workers")) > beat)
        return activity.totals(db)

    @contextmanager
    def counting(*names):
        counts, before = [], settled()
        yield counts
        after = settled()
        counts += [after.get(name, 0) - before.get(name, 0) for name in names]

    return counting


@pytest.fixture
def api_db(empty):
    """A connection like the API's to tables with no rows, and no plan kept from another test."""
    migrate(empty)
    choose_plan.cache_clear()
    engine = connect(empty, session=API_SESSION)
    with engine.connect() as connection:
        yield connection
    engine.dispose()
