"""Faults to inflict on a rig. None repairs anything: the rig restarts processes, like Compose."""

import random
import resource
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil
import redis

from benchmarks.service_rig import Rig, until

Fault = Callable[[Rig], object]


def broker(stack: Rig) -> redis.Redis:
    path = stack.settings.required("broker_url").removeprefix("redis+socket://")
    return redis.Redis(unix_socket_path=path, socket_timeout=1, protocol=2)


def _kill(name: str, how: signal.Signals = signal.SIGKILL) -> Fault:
    def kill(stack: Rig) -> None:
        until(lambda: stack.family(name))[0].send_signal(how)

    return kill


def kill_pool_child(stack: Rig) -> None:
    with suppress(psutil.NoSuchProcess):
        until(lambda: stack.family("worker")[1:])[0].kill()


def flush_redis(stack: Rig) -> None:
    with broker(stack) as connection:
        connection.flushall()


def add_dispatcher(stack: Rig) -> None:
    stack.service("second-dispatcher", "dispatcher")  # The rig starts whatever is not running.
    until(lambda: stack.client.status().dispatchers == 2)


def fill_image_store(stack: Rig) -> None:
    """The API can write no more than a byte to a file, until it has turned an upload away."""
    api = stack.family("api")[0]
    usual = api.rlimit(resource.RLIMIT_FSIZE)
    api.rlimit(resource.RLIMIT_FSIZE, (1, usual[1]))
    try:
        stack.delays.clear()
        until(lambda: any("image store" in delay for delay in stack.delays))
        time.sleep(stack.settings.lease)
    finally:
        api.rlimit(resource.RLIMIT_FSIZE, usual)


def hide_image_store(stack: Rig) -> None:
    """The workers find the store empty for a while, as if it were not mounted."""
    folder = stack.settings.home / "images"
    hidden = [(part, folder / f"hidden-{part.name}") for part in folder.iterdir()]
    hidden.sort(key=lambda pair: pair[0].name != "pr")  # The store's mark goes first and last.
    for part, away in hidden:
        part.rename(away)
    time.sleep(stack.settings.lease)
    for part, away in reversed(hidden):
        part.mkdir(exist_ok=True)
        for file in away.iterdir():
            file.replace(part / file.name)


FAULTS: dict[str, Fault] = {
    "image store full": fill_image_store,
    "SIGKILL of a pool child": kill_pool_child,
    "SIGKILL of the API": _kill("api"),
    "Redis flushed": flush_redis,
    "Postgres stopped in immediate mode": _kill("postgres", signal.SIGQUIT),
    "SIGKILL of the dispatcher": _kill("dispatcher"),
    "SIGKILL of Redis": _kill("redis"),
    "SIGKILL of a worker": _kill("worker"),
    "a second dispatcher": add_dispatcher,
    "image store out of reach": hide_image_store,
    "Postgres restarted": _kill("postgres", signal.SIGINT),
}


@contextmanager
def duplicating(stack: Rig, share: float) -> Iterator[list[str]]:
    """Repeats a share of all the messages that Redis is sent. Gives the list of the copies."""
    copies: list[str] = []
    stopping, chance = threading.Event(), random.Random(0)

    def watch() -> None:
        own = set()
        while not stopping.is_set():
            with suppress(redis.RedisError), broker(stack) as pipe, pipe.monitor() as monitor:
                while not stopping.is_set():
                    verb, *rest = monitor.next_command()["command"].split(" ", 2)
                    if verb == "LPUSH" and rest[1] not in own and chance.random() < share:
                        own.add(rest[1])
                        pipe.lpush(*rest)
                        copies.append(rest[1])
            time.sleep(0.05)

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield copies
    finally:
        stopping.set()
        thread.join()
