"""A Celery worker with a pool of processes. SIGTERM lets it finish what it has started."""

import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import billiard.pool
from celery import signals
from celery.exceptions import SecurityWarning

from rimline.model import load_model
from rimline_store.database import database_url
from rimline_store.files import FileStore
from rimline_store.settings import Settings
from rimline_workers import tasks
from rimline_workers.broker import wait_for_broker
from rimline_workers.messages import GROUP, PREPARE, make_app, queue_name
from rimline_workers.process import Process


def _check_store(location: str) -> None:
    FileStore(location).check()


def run_worker(settings: Settings) -> int:
    """Works until told to stop, and gives the exit status."""
    # Before the fork: bad settings are reported once, and the pool shares the model's memory.
    database_url(settings)
    model = load_model(settings.model)
    queue = queue_name(model.version)
    app = make_app(settings)
    with ProcessPoolExecutor(1) as apart:  # The store's threads would not survive the fork.
        apart.submit(_check_store, settings.required("storage")).result()
    wait_for_broker(app)

    @cache
    def process() -> Process:
        return Process(settings, app, model)

    def prepare(*jobs: str) -> None:
        for job in jobs:
            tasks.prepare(process(), job)

    def group(job: str, scale: int, numbers: list[int]) -> None:
        tasks.group(process(), job, scale, numbers)

    app.task(name=PREPARE, shared=False)(prepare)
    app.task(name=GROUP, shared=False)(group)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # Celery leaves logging alone.
    signals.worker_process_init.connect(lambda **_: process(), weak=False)
    signals.worker_process_shutdown.connect(lambda **_: process().close(), weak=False)
    warnings.simplefilter("ignore", SecurityWarning)  # About root, for those who accept pickles.
    # Celery forgets a message that a process has not accepted by shutdown. The process still runs
    # it, and would then wait 300 tenths of a second for its empty result to be read.
    billiard.pool.GUARANTEE_MESSAGE_CONSUMPTION_RETRY_LIMIT = 10
    worker = app.Worker(
        pool_cls="prefork",
        concurrency=settings.processes,
        queues=[queue],
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    return int(worker.exitcode or 0)
