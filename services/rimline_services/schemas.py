"""What the HTTP interface sends and receives. The server and the client share these."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from rimline.options import RANGES, Cues, Method, Preset, Ranking

MAX_FILES = 1000
MAX_ID = 2**62
MAX_NAME_LENGTH = 600
MAX_PAGE = 1000

Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]
Name = Annotated[Text, Field(min_length=1, max_length=MAX_NAME_LENGTH)]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$", description="A SHA-256, in hexadecimal.")]
Id = Annotated[int, Field(ge=1, le=MAX_ID)]
Figure = Annotated[float, Field(allow_inf_nan=False)]
Rank = Annotated[int, Field(ge=1, le=1000)]
Limit = Annotated[int, Field(ge=1, le=MAX_PAGE, description="The most items on a page.")]
Cursor = Annotated[str, Field(max_length=100, description="The `next` of the page before.")]
Region = Annotated[Text, Field(max_length=200)]
Points = list[tuple[float, float]]

ImageState = Literal["pending", "done", "failed", "cancelled"]
ImageSort = Literal["id", "-id", "score", "-score", "error", "-error"]
ContourSort = Literal["id", "-id", "score", "-score", "error", "-error", "area", "-area"]

Item = TypeVar("Item")


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Problem(BaseModel):
    detail: str = Field(description="The cause, in one line.")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="Pass it as `after` for the next page. Null on the last.")


def _ranged(option: str) -> Any:
    return Field(default=None, ge=RANGES[option][0], le=RANGES[option][1])


class OptionChoices(Request):
    """The fields of `rimline.Options`. Null keeps the preset's value."""

    method: Method | None = None
    cues: Cues | None = None
    ranking: Ranking | None = None
    size: int | None = _ranged("size")
    hypotheses: int | None = _ranged("hypotheses")
    continuations: int | None = _ranged("continuations")
    priors: int | None = _ranged("priors")
    coefficients: int | None = _ranged("coefficients")
    contours: int | None = _ranged("contours")
    frame: bool | None = None


class NewBatch(Request):
    name: Name = Field(description="The same name with the same options is the same batch.")
    preset: Preset | None = None
    options: OptionChoices | None = Field(default=None, description="Laid over the preset.")
    boundaries: Cues | None = Field(default=None, description="Also make boundary maps.")
    model: str | None = Field(
        default=None,
        pattern=r"^[0-9a-f]{16}$",
        description="A model's version. The default is the `model` of /api/status.",
    )


class Batch(BaseModel):
    id: int
    name: str
    state: Literal["running", "finished", "cancelled", "deleting"]
    options: dict[str, str | int | bool]
    model: str
    boundaries: Cues | None
    created_at: datetime
    total: int
    pending: int = Field(description="Images that are waiting or being worked on.")
    done: int
    failed: int
    cancelled: int
    workers: int = Field(
        description="Live worker processes that have this batch's model. If there are none, "
        "those of any model while some of its images wait only for scores."
    )


class Entry(Request):
    """An image, or one that could not be read, or with `truth` alone new truth for a stored one."""

    name: Name
    file: Digest | None = None
    truth: Digest | None = Field(
        default=None,
        description="A mask or a BSDS `.mat` file in this request, or a `Truth.to_bytes()`.",
    )
    failure: Annotated[Text, Field(min_length=1, max_length=1000)] | None = None


class Digests(Request):
    files: list[Digest] = Field(max_length=2 * MAX_FILES)


class Refusal(BaseModel):
    name: str
    cause: str


class Receipt(BaseModel):
    added: int = Field(description="New images. Each is on disk and will get a result.")
    known: int = Field(description="Images that the batch already had.")
    refused: list[Refusal]
    passed_over: int = Field(default=0, description="Files in archives that are not images.")


class StoredContour(BaseModel):
    batch_id: int
    image_id: int
    image: str
    width: int
    height: int
    rank: int = Field(description="1 is the image's best.")
    score: float
    distinct: bool = Field(description="One of the image's separate objects, not a rival outline.")
    area: float = Field(description="In square pixels.")
    bounds: tuple[float, float, float, float] = Field(description="x0, y0, x1, y1.")
    error: float | None = Field(description="Eq. 3, from 0 to 2: `missed` plus `excess`.")
    missed: float | None = Field(description="The share of the true object that is left out.")
    excess: float | None = Field(description="The share of the contour's area outside the object.")
    iou: float | None
    points: Points = Field(description="x and y in pixels of the upright, full-size image.")


class Image(BaseModel):
    id: int
    batch_id: int
    name: str
    state: ImageState
    failure: str | None
    truth_failure: str | None = Field(description="Why its ground truth could not be used.")
    width: int | None
    height: int | None
    score: float | None = Field(description="The first contour's, or 0 if there is none.")
    error: float | None = Field(description="The first contour's, or 2 if there is none.")
    best_of_5: float | None
    best_of_20: float | None
    has_truth: bool
    has_boundary_map: bool
    contours: list[StoredContour]


class PackedResult(BaseModel):
    """An image's result in the form that is cheapest to send. Lists have an item a contour."""

    id: int
    name: str
    failure: str | None
    truth_failure: str | None
    width: int | None
    height: int | None
    vertices: list[int]
    scores: list[float]
    distinct: list[bool]
    errors: list[float | None]
    points: str = Field(description="Base64 of big-endian int32 x, y in hundredths of a pixel.")


class Parameters(Request):
    """A query string, in which a misspelled name is refused rather than left without effect."""

    ticket: str | None = Field(default=None, description="Stands in for the token.")


class ImageQuery(Parameters):
    state: ImageState | None = None
    name: Name | None = Field(default=None, description="With * and ? as globs.")
    ignore_case: bool = Field(default=False, description="`name` matches in either case.")
    outlines: bool = Field(default=False, description="Add its best contour and distinct objects.")
    sort: ImageSort = "id"
    after: Cursor | None = None
    limit: Limit = 100


class ContourQuery(Parameters):
    batch: Id | None = Field(default=None, description="The default is every batch.")
    name: Name | None = Field(default=None, description="An image's name, with * and ? as globs.")
    distinct: bool | None = None
    min_rank: Rank | None = None
    max_rank: Rank | None = None
    min_score: Figure | None = None
    max_score: Figure | None = None
    min_error: Figure | None = None
    max_error: Figure | None = None
    min_area: Figure | None = None
    max_area: Figure | None = None
    overlaps: Region | None = Field(default=None, description="x0,y0,x1,y1 meets its bounds.")
    within: Region | None = Field(default=None, description="x0,y0,x1,y1 holds all of it.")
    sort: ContourSort = Field(default="id", description="A minus puts the largest first.")
    after: Cursor | None = None
    limit: Limit = 100


class TruthOutlines(BaseModel):
    width: int
    height: int
    outlines: list[Points]


class Mean(BaseModel):
    mean: float
    margin: float | None = Field(description="Half of the 95% interval. Null for one image.")


class BoundaryScores(BaseModel):
    images: int
    ods: float
    ois: float
    threshold: float


class Evaluation(BaseModel):
    images: int = Field(description="The images behind the means. A failed one counts as 2.")
    first: Mean | None = None
    best_of_5: Mean | None = None
    best_of_20: Mean | None = None
    boundaries: BoundaryScores | None = None
    truth_failures: int = Field(description="Images whose ground truth could not be used.")


class Limits(BaseModel):
    request_bytes: int = Field(description="Also the most that a request's archives may hold.")
    files: int
    pixels: int
    backlog: int


class Status(BaseModel):
    backlog: int
    workers: dict[str, int] = Field(description="Live worker processes for each model version.")
    dispatchers: int
    model: str = Field(description="The model version that a new batch gets.")
    limits: Limits


class Ticket(BaseModel):
    ticket: str = Field(description="As `?ticket=`, it stands in for the token in one GET.")


class Token(BaseModel):
    token: str


class Health(BaseModel):
    status: Literal["ok"] = "ok"
