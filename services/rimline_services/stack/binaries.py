"""Finding Postgres and Redis: installed ones, or else conda-forge's, which need no root."""

import asyncio
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from rimline.errors import RimlineError
from rimline_services.stack.home import exclusively

OLDEST_POSTGRES, DEFAULT_POSTGRES = 14, 17
# Debian, Red Hat and Homebrew keep the server's programs off the PATH.
POSTGRES_FOLDERS = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgres*/bin")
COMPLETE = ".complete"
ELSEWHERE = "set RIMLINE_SERVERS to another folder"

Tell = Callable[[str], object]


class StackError(RimlineError):
    """The private stack could not start or go on."""


def find_postgres(major: int | None, servers: Path, user: dict[str, int], tell: Tell) -> Path:
    """The folder of `postgres` and `initdb`: of the version that made the data, if there is any."""
    for folder in _installed_postgres():
        found = major_version(folder, user)
        if found == major if major else found >= OLDEST_POSTGRES:
            return folder
    major = major or DEFAULT_POSTGRES
    prefix = servers / f"postgresql-{major}"
    folder = install(f"postgresql {major}.*", prefix, tell, _has_moved) / "bin"
    if not major_version(folder, user):
        who = f" by user {user['user']}, as which Postgres runs" if user else ""
        raise StackError(f"{folder / 'initdb'} cannot be run{who}: {ELSEWHERE}")
    return folder


def find_redis(servers: Path, tell: Tell) -> Path:
    if found := shutil.which("redis-server") or shutil.which("valkey-server"):
        return Path(found)
    return install("redis-server", servers / "redis", tell) / "bin/redis-server"


def _installed_postgres() -> Iterator[Path]:
    if on_path := shutil.which("postgres"):
        yield Path(on_path).resolve().parent
    for pattern in POSTGRES_FOLDERS:
        yield from sorted(Path("/").glob(pattern), reverse=True)


def major_version(folder: Path, user: dict[str, int]) -> int:
    """0 unless the folder holds a whole server that the user who will run it can reach."""
    try:
        answer = subprocess.run(  # type: ignore[call-overload]
            [folder / "initdb", "--version"], capture_output=True, text=True, cwd="/", **user
        )
    except OSError:
        return 0
    version = re.search(r"\) (\d+)", answer.stdout)
    return int(version[1]) if version and (folder / "postgres").exists() else 0


def install(
    package: str, prefix: Path, tell: Tell, is_stale: Callable[[Path], bool] = lambda _: False
) -> Path:
    """Puts a conda-forge package in `prefix`, unless it is there. Other files there are kept."""

    def is_ready() -> bool:
        return (prefix / COMPLETE).exists() and not is_stale(prefix)

    try:
        if is_ready():
            return prefix
        with ExitStack() as cleanup:
            if os.geteuid() == 0:  # Another user runs these programs.
                cleanup.callback(os.umask, os.umask(0o022))
            prefix.mkdir(parents=True, exist_ok=True)
            cleanup.enter_context(exclusively(prefix.parent / "lock"))
            if not is_ready():
                tell(f"Installing {package} from conda-forge in {prefix}, once")
                downloads = TemporaryDirectory(prefix=".downloads-", dir=prefix.parent)
                _download(package, prefix, Path(cleanup.enter_context(downloads)))
    except OSError as error:
        raise StackError(f"cannot install in {prefix}: {error.strerror}; {ELSEWHERE}") from error
    return prefix


def _has_moved(postgres: Path) -> bool:
    """Postgres holds the path that it was installed at, and fails once that is gone."""
    record = postgres / "lib/pkgconfig/libpq.pc"
    place = re.search(b"(?m)^prefix=(.*)", record.read_bytes()) if record.exists() else None
    return place is not None and not os.access(place[1], os.X_OK)


def _download(package: str, prefix: Path, downloads: Path) -> None:
    import rattler

    async def solve_and_link() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            [package],
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        (prefix / COMPLETE).unlink(missing_ok=True)
        await rattler.install(
            records,
            prefix,
            cache_dir=downloads / "files",
            reinstall_packages={record.name.normalized for record in records},
            show_progress=False,
        )
        (prefix / COMPLETE).touch()

    try:
        asyncio.run(solve_and_link())
    except Exception as error:  # Rattler's errors share no base class.
        raise StackError(
            f"could not install {package} from conda-forge ({' '.join(str(error).split())}); "
            "install PostgreSQL and Redis, or set RIMLINE_DATABASE_URL and RIMLINE_BROKER_URL"
        ) from error
