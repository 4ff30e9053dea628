"""The Celery app and its messages. A message is a hint, which may be lost or repeated."""

import logging
import math
from collections.abc import Sequence

from celery import Celery

from rimline_store.logs import first_line
from rimline_store.settings import Settings
from rimline_workers.broker import BROKER_OUTAGES, broker_url

PREPARE = "rimline.prepare"
GROUP = "rimline.group"
IMAGES_A_MESSAGE = 4
SECONDS_A_MESSAGE = 0.05
"""Work that is worth a message of its own, which costs a few milliseconds in all."""

log = logging.getLogger(__name__)


def queue_name(model: str) -> str:
    """Each model version has a queue of its own, so that no image meets two."""
    return f"rimline.{model}"


def make_app(settings: Settings) -> Celery:
    app = Celery("rimline", broker=broker_url(settings), set_as_current=False, fixups=[])
    app.conf.update(
        task_serializer="json",
        accept_content=["json"],
        task_ignore_result=True,
        # Postgres knows what is unfinished, so a message is forgotten as soon as it is taken.
        task_acks_late=False,
        task_publish_retry=False,
        task_time_limit=settings.time_limit,
        broker_transport_options={
            "ack_emulation": False,
            "priority_steps": [0],
            "max_retries": 0,
            "socket_timeout": 10,
            "socket_connect_timeout": 5,
        },
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        worker_enable_remote_control=False,
        worker_disable_rate_limits=True,
        worker_hijack_root_logger=False,
        worker_proc_alive_timeout=60,
    )
    return app


class Sender:
    """Publishes after the commit. A message that cannot be sent is resent when its lease ends."""

    def __init__(self, app: Celery, runs_per_message: int) -> None:
        self._app = app
        self._runs_per_message = runs_per_message

    def pack(self, priors: Sequence[int], seconds_a_run: float = 0) -> list[Sequence[int]]:
        """Divides runs, given by their numbers, among messages. Short runs travel together."""
        by_number = math.ceil(len(priors) / self._runs_per_message)
        by_time = math.ceil(len(priors) * seconds_a_run / SECONDS_A_MESSAGE)
        count = min(max(by_number, by_time), len(priors))
        return [priors[start::count] for start in range(count)]

    def prepare(self, model: str, jobs: Sequence[str], processes: int = 1) -> bool:
        """Images travel a few to a message only when there are that many for every process."""
        size = min(max(len(jobs) // processes, 1), IMAGES_A_MESSAGE)
        packs = (jobs[start : start + size] for start in range(0, len(jobs), size))
        return all(self._send(PREPARE, model, *pack) for pack in packs)

    def group(self, model: str, job: str, scale: int, packs: Sequence[Sequence[int]]) -> bool:
        return all(self._send(GROUP, model, job, scale, list(priors)) for priors in packs)

    def _send(self, task: str, model: str, *arguments: object) -> bool:
        try:
            self._app.send_task(task, arguments, queue=queue_name(model), ignore_result=True)
        except BROKER_OUTAGES as error:
            log.warning("job=%s not sent: %s", arguments[0], first_line(error))
            return False
        return True
