"""`rimline evaluate`: scoring and comparing result files, stored batches and boundary maps."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rimline.errors import RimlineError
from rimline_services.cli.common import Jobs, TruthPath
from rimline_services.cli.terminal import Tally, printable

if TYPE_CHECKING:
    from rimline_services.cli.evaluate.runs import Outcome

app = typer.Typer()


@app.command()
def evaluate(
    runs: Annotated[
        list[str],
        typer.Argument(
            metavar="RUN",
            help="JSON Lines result files, stored batches (by name or id), "
            "or folders of boundary maps.",
        ),
    ],
    truth: TruthPath = None,
    report: Annotated[
        Path | None,
        typer.Option("--output", "-o", "--report", metavar="FILE", help="Write an HTML report."),
    ] = None,
    images: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH",
            help="The photos behind result files, for the report. "
            "[default: a folder called images beside the truth]",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    jobs: Jobs = None,
) -> None:
    """Score results against ground truth, and compare runs.

    Prints the mean error (0 to 2, lower is better) of the first, the best of 5 and the best of 20
    contours, and a paired t-test for each two runs. Without --truth it uses the errors that the
    results already carry.

    \b
    Examples:
      rimline evaluate contours.jsonl --truth masks/
      rimline evaluate ms.jsonl ss.jsonl --truth instances.json --images photos/ -o report.html
      rimline evaluate holiday-batch
      rimline evaluate maps/ --truth groundTruth/
    """
    from rimline.evaluation.tables import as_text
    from rimline.exports.jsonl import dumps
    from rimline.exports.saving import check_file, save_bytes

    if len(set(runs)) < len(runs):
        raise RimlineError("name each run once")
    if report:
        check_file(report, [*map(Path, runs), *(images or ()), *([truth] if truth else ())])
        if report.suffix.lower() not in (".html", ".htm"):
            raise RimlineError(f"{report}: the report is a web page; end its name in .html")
    tally = Tally()
    with ExitStack() as cleanup:
        outcome = _outcome(runs, truth, images, jobs, tally, cleanup)
        tables = [[[*map(printable, row)] for row in table] for table in outcome.tables if table]
        typer.echo(dumps(outcome.record) if as_json else "\n\n".join(map(as_text, tables)))
        if report:
            save_bytes([outcome.report()], report)
    tally.finish()


def _outcome(
    names: list[str],
    truth: Path | None,
    images: list[Path] | None,
    jobs: int | None,
    tally: Tally,
    cleanup: ExitStack,
) -> "Outcome":
    from rimline.photos.source import text_name
    from rimline_services.cli.evaluate import contours, maps, runs

    if all(Path(name).is_dir() for name in names):
        return maps.evaluate_maps([Path(name) for name in names], truth, jobs, tally)
    opened = {text_name(name): runs.open_run(name, cleanup) for name in names}
    summaries = {label: s for label, run in opened.items() if not truth and (s := run.boundaries())}
    if not summaries:
        return contours.evaluate_contours(opened, truth, images, tally)
    of_maps = maps.maps_outcome(summaries, {})
    found = (c for run in opened.values() for result in run.results() for c in result.contours[:1])
    if all(contour.error is None for contour in found):  # The truth marked boundaries alone.
        return of_maps
    main = contours.evaluate_contours(opened, truth, images, tally)
    record = {**main.record, "boundaries": of_maps.record["runs"]}
    return runs.Outcome(main.tables + of_maps.tables, record, main.report)
