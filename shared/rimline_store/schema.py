"""Setting up a database, by the migrations that ship in the package, and its image store."""

from importlib.util import find_spec
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine, NullPool, create_engine, select

from rimline_store.database import TIMEOUTS, Lock, database_url, lock
from rimline_store.errors import SettingsError
from rimline_store.files import PROBE, FileStore
from rimline_store.settings import Settings
from rimline_store.tables import images

SAMPLED_FILES = 32


def alembic_config(db: Connection | None = None) -> Config:
    # A wheel carries the checkout's `migrations/` as the package `rimline_migrations`.
    folder = Path(__file__).parents[2] / "migrations"
    if (package := find_spec("rimline_migrations")) and package.origin:
        folder = Path(package.origin).parent
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def is_current(db: Connection) -> bool:
    """Whether the database is at this version's last migration."""
    scripts = ScriptDirectory.from_config(alembic_config())
    revision = MigrationContext.configure(db).get_current_revision()
    if revision and revision not in {script.revision for script in scripts.walk_revisions()}:
        raise SettingsError("the database belongs to a later version of Rimline: upgrade this one")
    return revision == scripts.get_current_head()


def _engine(settings: Settings) -> Engine:
    return create_engine(database_url(settings), poolclass=NullPool, connect_args=TIMEOUTS)


def migrate(settings: Settings) -> None:
    """Applies the missing migrations in one transaction. Safe in several copies at once."""
    with _engine(settings).begin() as db:
        lock(db, Lock.MIGRATION)
        if not is_current(db):
            command.upgrade(alembic_config(db), "head")


def mark_store(settings: Settings, *, new: bool = False) -> None:
    """Makes the image store the database's. Unless it is `new`, it must hold that one's photos."""
    store = FileStore(settings.required("storage"))
    if not new and store.missing([PROBE]):
        latest = (
            select(images.c.file).where(images.c.file.is_not(None)).order_by(images.c.id.desc())
        )
        with _engine(settings).connect() as db:
            files = set(db.scalars(latest.limit(SAMPLED_FILES)))
        if files and len(store.missing(files)) == len(files):
            raise SettingsError(
                "RIMLINE_STORAGE lacks this database's photos: correct or mount it, "
                "or go on without them by `rimline migrate --new-store`"
            )
    store.mark()
