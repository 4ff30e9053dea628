"""One log format for every process."""

import logging

CHATTY = ("alembic", "celery", "kombu", "httpx", "httpcore", "PIL", "python_multipart", "uvicorn")


def configure_logging(level: str) -> None:
    logging.basicConfig(
        level=level, format="%(asctime)s %(levelname)s %(name)s[%(process)d] %(message)s"
    )
    for name in CHATTY:
        logging.getLogger(name).setLevel(max(logging.WARNING, logging.root.level))


def first_line(error: BaseException) -> str:
    """An outage's cause, without the statement and parameters that drivers append."""
    return f"{type(error).__name__}: {error}".splitlines()[0]
