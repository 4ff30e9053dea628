"""The arguments that the service's commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from rimline.options import Cues
from rimline_services.cli.terminal import say

if TYPE_CHECKING:
    from rimline_services.client import Client

BatchName = Annotated[str, Argument(metavar="BATCH", help="A batch's name, or else its id.")]
NewName = Annotated[
    str | None,
    Option(
        "--name", metavar="NAME", help="The batch's name. [default: from the files and options]"
    ),
]
Boundaries = Annotated[
    Cues | None, Option("--boundaries", help="Also make boundary maps, with these cues.")
]
MapsPath = Annotated[
    Path | None, Option("--maps", metavar="DIR", help="Write boundary maps to a folder or a .zip.")
]


def connect(url: str | None = None, token: str | None = None) -> "Client":
    from rimline_services.client import Client

    return Client(url, token, on_delay=say)
