"""Which batch a text means. Digits can be one batch's name and another's id."""

from collections.abc import Iterator
from typing import Literal

from rimline_services.client.connection import NOT_FOUND, Connection, ServiceError
from rimline_services.schemas import MAX_ID, Batch

Key = Literal["name", "id"]


def candidates(connection: Connection, text: str, by: Key | None = None) -> Iterator[Batch]:
    """The batch of that name, then the one of that id. It raises if there is neither."""
    named = [] if by == "id" else _listed(connection, text)
    yield from named
    if by != "name" and (numbered := _numbered(connection, text)):
        yield numbered
    elif not named:
        raise ServiceError(f"there is no batch {text}: `rimline status` lists them", NOT_FOUND)


def sole(connection: Connection, text: str, by: Key | None = None) -> Batch:
    """For what cannot be undone: text that means two batches is refused."""
    first, *others = candidates(connection, text, by)
    for other in others:
        if other.id != first.id and other.state != "deleting":
            raise ServiceError(
                f"{text} is the name of the batch with id {first.id}, and the id of the batch "
                f"named {other.name}: add `--by name` or `--by id`, or in Python pass the batch"
            )
    return first


def _listed(connection: Connection, name: str) -> list[Batch]:
    page = connection.request("GET", "/api/batches", params={"name": name}).json()
    return [Batch(**item) for item in page["items"]]


def _numbered(connection: Connection, text: str) -> Batch | None:
    if not (text.isdecimal() and 0 < int(text) <= MAX_ID):
        return None
    try:
        return Batch(**connection.request("GET", f"/api/batches/{int(text)}").json())
    except ServiceError as error:
        if error.status != NOT_FOUND:
            raise
        return None
