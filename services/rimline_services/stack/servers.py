"""The private Postgres and Redis. Both listen only on a socket in a folder of their own."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from rimline_services.stack.binaries import StackError, Tell, find_postgres, find_redis
from rimline_services.stack.children import Child
from rimline_services.stack.home import Home, exclusively, is_locked
from rimline_store.settings import Settings

ROLE = "rimline"
SPARE_CONNECTIONS = 60
# Postgres does not start without these, and many backup tools leave out an empty folder.
OFTEN_EMPTY = (
    *("pg_commit_ts", "pg_dynshmem", "pg_logical/mappings", "pg_logical/snapshots", "pg_notify"),
    *("pg_replslot", "pg_serial", "pg_snapshots", "pg_stat", "pg_stat_tmp", "pg_tblspc"),
    *("pg_twophase", "pg_wal/archive_status"),
)


@contextmanager
def socket_folder(home: Home) -> Iterator[Path]:
    """In /tmp, since a socket's path is limited to about 100 bytes. The home links to it."""
    link = home.folder / "sockets"
    if is_locked(link / "lock"):  # A copy of a running home, whose processes are not ours to end.
        for record in (*home.logs.glob("*.pid"), home.folder / "postgres/data/postmaster.pid"):
            record.unlink(missing_ok=True)
    else:
        with suppress(OSError):  # What a killed stack left.
            if (old := link.readlink()).name.startswith("rimline-"):
                shutil.rmtree(old)
    link.unlink(missing_ok=True)
    with (
        tempfile.TemporaryDirectory(prefix="rimline-", dir="/tmp") as folder,
        exclusively(Path(folder) / "lock"),
    ):
        Path(folder).chmod(0o711)
        link.symlink_to(folder)
        try:
            yield Path(folder)
        finally:
            link.unlink()


def redis(home: Home, sockets: Path, settings: Settings, tell: Tell) -> tuple[Child, str]:
    """Redis, not yet started, and its URL. It holds only hints, so it saves nothing."""
    (folder := sockets / "redis").mkdir(mode=0o700)
    command: list[str | Path] = [
        find_redis(settings.servers, tell),
        *("--port", "0", "--unixsocket", folder / "socket", "--dir", folder),
        *("--save", "", "--appendonly", "no", "--maxmemory-policy", "noeviction"),
    ]
    details = {"env": {**os.environ, "LC_ALL": "C"}}
    return Child("redis", command, home.logs, details), f"redis+socket://{folder / 'socket'}"


def postgres(
    home: Home, sockets: Path, settings: Settings, tell: Tell, cleanup: ExitStack
) -> tuple[Child, str]:
    """Postgres, with its data made if need be and not yet started, and its URL."""
    folder, socket_folder = home.folder / "postgres", sockets / "postgres"
    folder.mkdir(mode=0o700, exist_ok=True)
    socket_folder.mkdir(mode=0o700)
    user = _unprivileged_user(folder)
    details: dict[str, Any] = {"cwd": "/", "env": {"PATH": os.defpath, "LC_ALL": "C"}, **user}
    seen_as = folder
    if user:
        for owned in (folder, socket_folder):
            os.chown(owned, user["user"], user["group"])
        # That user may not pass through root's folders. An open descriptor leads straight in.
        descriptor = os.open(folder, os.O_RDONLY)
        cleanup.callback(os.close, descriptor)
        seen_as, details["pass_fds"] = Path(f"/proc/self/fd/{descriptor}"), [descriptor]

    version = folder / "data/PG_VERSION"
    major = int(version.read_text()) if version.exists() else None
    programs = find_postgres(major, settings.servers, user, tell)
    if major is None:
        _initialize(programs, folder, seen_as, details)
    _reclaim(folder / "data", user)
    _clear_stale_lock(folder / "data/postmaster.pid")
    command: list[str | Path] = [
        programs / "postgres",
        *("-D", seen_as / "data", "-k", socket_folder, "-c", "listen_addresses="),
        *("-c", f"max_connections={settings.processes + SPARE_CONNECTIONS}"),
    ]
    child = Child("postgres", command, home.logs, details, signal.SIGINT, signal.SIGQUIT)
    return child, f"postgresql://{ROLE}@/postgres?host={socket_folder}&port=5432"


def _unprivileged_user(folder: Path) -> dict[str, Any]:
    """Popen's arguments for the user who runs Postgres, which refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    if (status := folder.stat()).st_uid != 0:
        return {"user": status.st_uid, "group": status.st_gid, "extra_groups": []}
    for name in ("postgres", "nobody"):
        with suppress(KeyError):
            account = pwd.getpwnam(name)
            return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
    raise StackError("Postgres cannot run as root, and there is no user `postgres` or `nobody`")


def _initialize(programs: Path, folder: Path, seen_as: Path, details: dict[str, Any]) -> None:
    """Under another name first, so that an interrupted start leaves no half-made database."""
    shutil.rmtree(folder / "new", ignore_errors=True)
    command: list[str | Path] = [
        programs / "initdb",
        *("-D", seen_as / "new", "-U", ROLE, "--encoding=UTF8", "--no-locale"),
        *("--auth-local=trust", "--auth-host=reject"),
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False, **details)
    if done.returncode:
        raise StackError(f"could not make a database in {folder}: {' '.join(done.stderr.split())}")
    (folder / "new").rename(folder / "data")


def _reclaim(data: Path, user: dict[str, Any]) -> None:
    """Postgres refuses a copy of its data that has lost its mode, its owner or empty folders."""
    data.chmod(0o700)
    lost = [data / name for name in OFTEN_EMPTY if not (data / name).exists()]
    for folder in lost:
        folder.mkdir(mode=0o700, parents=True)
    if user and (lost or data.stat().st_uid == 0):
        for path in (*data.rglob("*"), data):
            os.lchown(path, user["user"], user["group"])


def _clear_stale_lock(lock: Path) -> None:
    """Postgres believes a lock whose process id has passed to a zombie or to another program."""
    with suppress(FileNotFoundError, ValueError, psutil.Error):
        holder = psutil.Process(abs(int(lock.read_text().partition("\n")[0])))
        if holder.status() == psutil.STATUS_ZOMBIE or holder.name() != "postgres":
            lock.unlink()
