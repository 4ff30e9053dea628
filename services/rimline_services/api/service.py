"""What the routes share: the settings, the database and the file store."""

from typing import Annotated, Any

import orjson
from fastapi import Depends, Path, Request, Response

from rimline.model import load_model
from rimline_services.schemas import MAX_ID
from rimline_store.database import API_SESSION, connect
from rimline_store.files import FileStore
from rimline_store.settings import Settings

CONNECTIONS = 10


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.token = settings.required("token")
        self.engine = connect(settings, connections=CONNECTIONS, session=API_SESSION)
        self.files = FileStore(settings.required("storage"))
        self.model = load_model(settings.model)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Shared = Annotated[Service, Depends(_service)]
PathId = Annotated[int, Path(ge=1, le=MAX_ID)]


def plain_json(content: object) -> Response:
    """For pages of polygons, which pydantic would check one coordinate at a time."""
    data = orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(data, media_type="application/json")


def binary(*media_types: str) -> dict[str, Any]:
    """A route's arguments that describe a response which is a file."""
    content: dict[str, Any] = {media_type: {} for media_type in media_types}
    return {"response_class": Response, "responses": {200: {"content": content}}}
