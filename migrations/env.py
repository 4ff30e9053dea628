"""Alembic's entry point. `rimline migrate` passes a connection; `alembic revision` makes one."""

from contextlib import ExitStack

from alembic import context
from sqlalchemy import create_engine

from rimline_store.database import database_url
from rimline_store.settings import read_settings
from rimline_store.tables import metadata

with ExitStack() as stack:
    if (db := context.config.attributes.get("connection")) is None:
        db = stack.enter_context(create_engine(database_url(read_settings())).begin())
    context.configure(connection=db, target_metadata=metadata, compare_server_default=True)
    context.run_migrations()
