"""Commands that work on this machine alone, with no servers."""

from pathlib import Path
from typing import Annotated

import typer

from rimline.options import Options
from rimline_services.cli.common import (
    BoundaryCues,
    Jobs,
    ModelPath,
    Output,
    Paths,
    TruthPath,
    grouped,
)

app = typer.Typer()


@app.command()
@grouped
def extract(
    paths: Paths,
    output: Output,
    options: Options,
    truth: TruthPath = None,
    model: ModelPath = None,
    jobs: Jobs = None,
) -> None:
    """Find the outlines in photos, with no servers.

    \b
    Examples:
      rimline extract cat.jpg
      rimline extract photos/ -o contours.jsonl
      rimline extract photos.zip -o instances.json --tolerance 1
      rimline extract photos/ -o overlays/ --format overlay
      rimline extract photos/ --truth masks/ --preset paper -o scores.csv
    """
    from rimline_services.cli.local.contours import write_contours

    write_contours(paths, output, options, truth, model, jobs)


@app.command()
def boundaries(
    paths: Paths,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="A folder or a .zip for STEM.png.")
    ],
    cues: BoundaryCues = "learned",
    truth: TruthPath = None,
    model: ModelPath = None,
    jobs: Jobs = None,
) -> None:
    """Write thin 8-bit boundary maps, with no servers.

    With --truth it also prints the maps' ODS and OIS F-measures.

    \b
    Examples:
      rimline boundaries photos/ -o maps/
      rimline boundaries images/ -o maps/ --cues completion --truth groundTruth/
    """
    from rimline_services.cli.local.boundaries import write_boundaries

    write_boundaries(paths, output, cues, truth, model, jobs)


@app.command()
@grouped
def scales(
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="One photo.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A .png, .jpg, .svg or .pdf.")
    ],
    options: Options,
    model: ModelPath = None,
) -> None:
    """Draw how a photo's outline is found, scale by scale.

    Each row is a scale: its tangents, the spatial prior from the scale before, the best
    multi-scale contour, and the best contour found with no prior.

    \b
    Example:
      rimline scales cat.jpg -o scales.png --preset paper
    """
    from rimline.errors import ImageError
    from rimline.evaluation.scale_picture import scale_picture
    from rimline.exports.saving import check_file, save_bytes
    from rimline.model import load_model

    check_file(output, [image])
    try:
        save_bytes([scale_picture(image, options, load_model(model), output.suffix)], output)
    except ImageError as error:
        raise ImageError(f"{image}: {error}") from error
