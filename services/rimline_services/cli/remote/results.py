"""The commands that read stored results."""

import sys
from typing import Annotated, Literal

import typer

from rimline_services.cli.common import Output, grouped
from rimline_services.cli.remote.common import BatchName, MapsPath, connect
from rimline_services.cli.terminal import Tally, counted, say

app = typer.Typer()

Sort = Literal["id", "-id", "score", "-score", "error", "-error", "area", "-area"]
Rank = Annotated[int | None, typer.Option(metavar="N", min=1, help="1 is an image's best.")]
Score = Annotated[float | None, typer.Option(metavar="X", help="From 0 to 1.")]
Error = Annotated[float | None, typer.Option(metavar="X", help="From 0 to 2.")]
Area = Annotated[float | None, typer.Option(metavar="X", help="In square pixels.")]


@app.command()
def query(
    batch: Annotated[
        str | None, typer.Argument(metavar="BATCH", help="A name or an id. [default: all batches]")
    ] = None,
    name: Annotated[
        str | None, typer.Option(metavar="GLOB", help="An image's name, with * and ?.")
    ] = None,
    min_rank: Rank = None,
    max_rank: Rank = None,
    min_score: Score = None,
    max_score: Score = None,
    min_error: Error = None,
    max_error: Error = None,
    min_area: Area = None,
    max_area: Area = None,
    overlaps: Annotated[
        str | None, typer.Option(metavar="X0,Y0,X1,Y1", help="The contour's bounds meet this box.")
    ] = None,
    within: Annotated[
        str | None, typer.Option(metavar="X0,Y0,X1,Y1", help="The contour lies inside this box.")
    ] = None,
    objects: Annotated[bool, typer.Option("--objects", help="Only distinct objects.")] = False,
    sort: Annotated[Sort, typer.Option(help="A minus puts the largest first.")] = "id",
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="[default: all]")] = None,
    points: Annotated[bool, typer.Option(help="Include each contour's vertices.")] = True,
) -> None:
    """Print stored contours that match, as JSON Lines.

    \b
    Examples:
      rimline query spring --max-rank 1 --sort -error --limit 50
      rimline query --max-score 0.5 --no-points
      rimline query spring --name 'cats/*' --within 0,0,640,480
    """
    filters = dict(locals())
    del filters["objects"], filters["points"]
    import orjson

    if min_score and min_score > 1:
        say("No contour can match --min-score: scores run from 0 to 1")
    with connect() as client:
        for contour in client.contours(distinct=objects or None, **filters):
            record = {key: value for key, value in contour if points or key != "points"}
            sys.stdout.buffer.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))


@app.command()
@grouped
def export(
    batch: BatchName,
    output: Output,
    maps: MapsPath = None,
    wait: Annotated[bool, typer.Option(help="First wait for the batch to end.")] = True,
) -> None:
    """Write a stored batch's results.

    \b
    Examples:
      rimline export spring -o contours.jsonl
      rimline export spring -o labels/ --format yolo --max-vertices 40
      rimline export spring --maps maps/
    """
    from rimline.exports.saving import check_apart, check_output
    from rimline_services.cli.remote import steps

    tally, maps_alone = Tally(), maps and output.path is None
    check_output(output.export, output.path)
    check_apart(output.export, output.path, maps)
    with connect() as client:
        found = client.batch(batch)
        found = steps.follow(client, found) if wait else found
        if maps:
            steps.write_maps(client, steps.Part(found), maps)
        if not maps_alone:
            steps.write_results(client, steps.Part(found), output, tally)
    tally.finish(f"Exported a batch of {counted(found.total, 'image')}")
