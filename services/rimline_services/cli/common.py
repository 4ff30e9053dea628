"""The arguments and options that commands share, each declared once."""

import functools
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from rimline.errors import OptionError
from rimline.exports.formats import Export, Format, format_of
from rimline.options import Cues, Method, Options, Preset, Ranking
from rimline_services.cli.terminal import Tally

if TYPE_CHECKING:
    from rimline.evaluation.truth_files import Matching

Paths = Annotated[
    list[Path],
    Argument(metavar="PATH", help="Images, folders (at any depth), and zip or tar archives."),
]
ModelPath = Annotated[
    Path | None,
    Option("--model", metavar="FILE", envvar="RIMLINE_MODEL", help="A model from `rimline fit`."),
]
TruthPath = Annotated[
    Path | None,
    Option(
        "--truth",
        metavar="PATH",
        help="Ground truth: COCO JSON, or a folder of masks or BSDS .mat files of the same stems.",
    ),
]
Jobs = Annotated[
    int | None,
    Option("--jobs", "-j", metavar="N", min=1, max=1024, help="Processes. [default: one a core]"),
]
BoundaryCues = Annotated[
    Cues, Option("--cues", help="The network, Martin's Pb, or Ren and Malik's completion.")
]


@dataclass(frozen=True)
class Output:
    """Where results go (None is standard output), and in what form."""

    path: Path | None
    export: Export


def _choice(name: str, text: str, metavar: str | None = "N") -> Any:
    """An option for a field of `Options`, whose default depends on the preset."""
    return Option(help=f"{text} [default: {getattr(Options, name)}]", metavar=metavar)


def _options(
    preset: Annotated[
        Preset | None,
        Option(help="`paper` is Estrada and Elder's set-up. Other options override it."),
    ] = None,
    method: Annotated[
        Method | None,
        _choice("method", "Multi-scale, single-scale, Ratio Contour or Estrada-Jepson.", None),
    ] = None,
    cues: Annotated[Cues | None, _choice("cues", "The evidence for boundaries.", None)] = None,
    ranking: Annotated[Ranking | None, _choice("ranking", "What orders contours.", None)] = None,
    size: Annotated[
        int | None, _choice("size", "The long side of the finest scale, 32 to 2048.", "PIXELS")
    ] = None,
    contours: Annotated[int | None, _choice("contours", "Contours for an image.")] = None,
    hypotheses: Annotated[int | None, _choice("hypotheses", "K: paths kept in a run.")] = None,
    continuations: Annotated[int | None, _choice("continuations", "M: ways to extend one.")] = None,
    priors: Annotated[int | None, _choice("priors", "P: contours that guide a scale.")] = None,
    coefficients: Annotated[int | None, _choice("coefficients", "A prior's Fourier terms.")] = None,
    frame: Annotated[
        bool | None, Option(help="Let contours run along the photo's frame. [default: frame]")
    ] = None,
) -> Options:
    return Options.of(**locals())


def _output(
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            metavar="PATH",
            help="A file; for yolo, svg, mask and overlay a folder or a .zip. [default: stdout]",
        ),
    ] = None,
    form: Annotated[
        Format | None, Option("--format", help="[default: by the output's extension, else jsonl]")
    ] = None,
    objects: Annotated[
        bool | None,
        Option(
            "--objects/--candidates",
            help="Only the distinct objects, or every candidate. "
            "[default: candidates in jsonl and csv, objects elsewhere]",
        ),
    ] = None,
    top: Annotated[int | None, Option(metavar="N", help="Write the N best of each image.")] = None,
    min_score: Annotated[
        float, Option(metavar="SCORE", help="Leave out contours that score less, from 0 to 1.")
    ] = 0.0,
    tolerance: Annotated[
        float, Option(metavar="PIXELS", help="Simplify polygons to within this distance.")
    ] = 0.0,
    max_vertices: Annotated[
        int | None, Option(metavar="N", help="Simplify polygons to at most N vertices.")
    ] = None,
) -> Output:
    path = Path(output) if output and output != "-" else None
    export = Export(form or format_of(path), objects, top, min_score, tolerance, max_vertices)
    if output and output.endswith("/") and not export.traits.per_image:
        raise OptionError(f"{output} is a folder; add --format yolo, svg, mask or overlay")
    return Output(path, export)


GROUPS: dict[type, Callable[..., object]] = {Options: _options, Output: _output}


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command all the options behind each parameter of type `Options` or `Output`.

    It goes below `@app.command()`. The command is called with the finished objects.
    """
    parameters: list[inspect.Parameter] = []
    groups = {}
    for parameter in inspect.signature(command).parameters.values():
        if isinstance(kind := parameter.annotation, type) and kind in GROUPS:
            members = inspect.signature(GROUPS[kind]).parameters
            groups[parameter.name] = GROUPS[kind], members
            parameters += members.values()
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def call(**values: Any) -> None:
        built = {
            name: make(**{member: values.pop(member) for member in members})
            for name, (make, members) in groups.items()
        }
        command(**values, **built)

    flat = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    call.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return call


def matched_truth(
    truth: Path, images: Iterable[str], tally: Tally, *, maps: bool = False
) -> "Matching":
    """Pair images with their truth, and tell the user of everything that is left over."""
    from rimline.evaluation.truth_files import match_truth

    matching = match_truth(truth, images, maps=maps)
    tally.warn(matching.unmatched)
    for message in matching.ambiguous:
        tally.fail(message)
    return matching
