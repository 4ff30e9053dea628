"""A real private stack for the whole session: Postgres, Redis, the API, a dispatcher, workers."""

import pytest

from rimline_services.client import Client
from rimline_services.stack.stack import Stack
from rimline_store.database import connect
from rimline_store.settings import Settings


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """The running stack, with its `url`, `token` and `settings`."""
    settings = Settings(
        home=tmp_path_factory.mktemp("home"),
        port=0,
        processes=2,
        database_url=None,
        broker_url=None,
        storage=None,
        model=None,
    )
    with Stack(settings, lasting=True) as stack:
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
