"""`rimline fit`: a model file from images and their ground truth."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rimline.errors import RimlineError
from rimline.options import Options
from rimline_services.cli.common import ModelPath, Paths, TruthPath, grouped, matched_truth
from rimline_services.cli.terminal import Progress, Tally, counted

if TYPE_CHECKING:
    from rimline.evaluation.truth import Truth
    from rimline.photos import Photo

app = typer.Typer()

EXAMPLES = """\b
Examples:
  rimline fit photos/ --truth masks/ -o mine.npz
  rimline fit photos/ --truth masks/ --preset paper --model mine.npz -o mine.npz
  rimline fit bsds/images --truth bsds/groundTruth --detectors -o edges.npz
  rimline extract new/ --model mine.npz
"""


class Examples:
    """Images with ground truth, read anew for each stage so that memory stays flat."""

    def __init__(self, paths: list[Path], truth: Path, tally: Tally) -> None:
        from rimline.photos.sources import walk

        self._paths, self._tally = paths, tally
        names = [source.name for source in walk(paths, tally.pass_over)]
        self.loaders = matched_truth(truth, names, tally).loaders

    def read(self, stage: str, most: int, size: int) -> "Iterator[tuple[Photo, Truth]]":
        """At most `most` examples, evenly spread. A bad one is reported once and left out."""
        from rimline.photos import read_photo
        from rimline.photos.sources import walk

        names = sorted(self.loaders)
        wanted = {names[index * len(names) // most] for index in range(most) if names}
        with Progress(stage, len(wanted)) as progress:
            for source in (s for s in walk(self._paths, lambda _: None) if s.name in wanted):
                progress.advance()
                try:
                    photo, truth = read_photo(source.open(), size), self.loaders[source.name]()
                    truth.check_size(photo.width, photo.height)
                except RimlineError as error:
                    self._tally.fail(f"{source.name}: {error}")
                    del self.loaders[source.name]
                else:
                    yield photo, truth


@app.command(epilog=EXAMPLES)
@grouped
def fit(
    paths: Paths,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The new model.")],
    options: Options,
    truth: TruthPath = None,
    model: ModelPath = None,
    detectors: Annotated[
        bool, typer.Option("--detectors", help="Fit Pb and contour completion instead.")
    ] = False,
) -> None:
    """Fit a model to your own images and masks.

    It fits the cue distributions and the ranking that the given options use, and keeps the rest
    of --model. The network stays as it is.
    """
    from rimline.exports.saving import check_file, save_bytes
    from rimline.fitting import boundaries, plan
    from rimline.model import is_model_file, load_model, model_file, read_arrays
    from rimline.pipeline import source_size

    if truth is None:
        raise RimlineError("fitting needs ground truth; add --truth PATH")
    check_file(output, [*paths, truth], is_model_file)
    base, kept, tally = load_model(model), read_arrays(model) if model else {}, Tally()
    examples = Examples(paths, truth, tally)
    if detectors:
        pairs = examples.read("Detectors", boundaries.MOST_EXAMPLES, 512)
        arrays = boundaries.fit_boundaries(pairs, base)
    else:
        size = source_size(options)
        arrays = plan.fit_contours(partial(examples.read, size=size), options, base)
    save_bytes([model_file(kept | arrays)], output)
    tally.finish(f"Fitted {output} on {counted(len(examples.loaders), 'image')}")
