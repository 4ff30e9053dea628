"""Routes for operators: status, metrics, health, and tickets for the browser."""

from collections.abc import Iterator, Mapping

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_LATEST, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from rimline.photos import MAX_PIXELS
from rimline_services.api.service import Service, Shared, binary
from rimline_services.schemas import MAX_FILES, Health, Limits, Status, Ticket, Token
from rimline_store import activity
from rimline_store.errors import SettingsError, StorageError
from rimline_store.tickets import issue_ticket

# The store's counters are named KIND:LABEL.
COUNTERS = {
    "images": ("rimline_images", "outcome", "Images that ended. Its rate is the throughput."),
    "seconds": ("rimline_stage_seconds", "stage", "Time that workers spent in each stage."),
    "tasks": ("rimline_tasks", "task", "Messages that workers took up."),
    "runs": ("rimline_grouping_runs", "method", "Grouping runs."),
    "retries": ("rimline_retries", "kind", "Work that was sent or started again."),
}
# These start at 0, since Prometheus would miss the first rise of a series that was absent.
RARE = ("images:failed", "retries:resend", "retries:restart", "retries:outage")

router = APIRouter(tags=["operations"])
probes = APIRouter(tags=["operations"])


def default_model(service: Service, workers: Mapping[str, int]) -> str:
    """The workers' model if they all have the same one, and otherwise the API's own."""
    return next(iter(workers)) if len(workers) == 1 else service.model.version


@router.get("/api/status")
def get_status(service: Shared) -> Status:
    """The backlog, the live workers and the limits."""
    settings = service.settings
    with service.engine.connect() as db:
        workers, backlog = activity.live_workers(db), activity.backlog(db)
        dispatchers = activity.live_dispatchers(db)
    limits = Limits(
        request_bytes=settings.max_request_bytes,
        files=MAX_FILES,
        pixels=MAX_PIXELS,
        backlog=settings.max_backlog,
    )
    model = default_model(service, workers)
    return Status(
        backlog=backlog, workers=workers, dispatchers=dispatchers, model=model, limits=limits
    )


@router.post("/api/tickets")
def new_ticket(service: Shared) -> Ticket:
    """A stand-in for the token that opens one link, within ten minutes."""
    with service.engine.connect() as db:
        return Ticket(ticket=issue_ticket(db))


@router.get("/api/token")
def get_token(service: Shared, response: Response) -> Token:
    """The token, for a browser that was opened with a ticket."""
    response.headers["Cache-Control"] = "no-store"
    return Token(token=service.token)


class StoreCollector(Collector):
    """Reads from Postgres, so that one scrape of any API covers every worker."""

    def __init__(self, service: Service) -> None:
        self._engine = service.engine

    def collect(self) -> Iterator[Metric]:
        with self._engine.connect() as db:
            backlog, running = activity.backlog(db), activity.running(db)
            workers, totals = activity.live_workers(db), activity.totals(db)
        yield GaugeMetricFamily("rimline_backlog_images", "Images that are pending.", backlog)
        yield GaugeMetricFamily("rimline_running_images", "Those that were admitted.", running)
        yield GaugeMetricFamily("rimline_workers", "Live worker processes.", sum(workers.values()))
        for kind, (name, label, meaning) in COUNTERS.items():
            family = CounterMetricFamily(name, meaning, labels=[label])
            for counter, value in sorted((dict.fromkeys(RARE, 0.0) | totals).items()):
                if counter.startswith(f"{kind}:"):
                    family.add_metric([counter.partition(":")[2]], value)
            yield family


@router.get("/metrics", **binary("text/plain"))
def get_metrics(service: Shared) -> Response:
    """Prometheus metrics for the whole deployment."""
    return Response(generate_latest(StoreCollector(service)), media_type=CONTENT_TYPE_LATEST)


@probes.get("/healthz")
async def get_health() -> Health:
    """The process answers."""
    return Health()


@probes.get("/readyz")
def get_readiness(service: Shared) -> Health:
    """Uploads can be taken: Postgres answers and is migrated, and the image store answers."""
    from rimline_store.schema import is_current

    try:
        with service.engine.connect() as db:
            if not is_current(db):
                raise HTTPException(503, "the database is not up to date: run `rimline migrate`")
        service.files.check()
    except StorageError as error:  # Its message may name a bucket, and no token was shown.
        raise HTTPException(503, "the image store is out of reach, or is not set up") from error
    except SettingsError as error:
        raise HTTPException(503, str(error)) from error
    return Health()
