"""Which parts of the model a set of options uses, and the order in which they are fitted."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from rimline.arrays import Array
from rimline.evaluation.regions import Region
from rimline.evaluation.truth import Truth
from rimline.fitting.grouping import fit_grouping
from rimline.fitting.ranking import fit_ranking
from rimline.model import Model
from rimline.options import Options
from rimline.photos import Photo

Examples = Iterable[tuple[Photo, Truth]]
Reader = Callable[[str, int], Examples]
"""Given a stage's name and a number, reads at most that many examples, evenly spread."""

# The fits are small. More images than these would only cost time and memory.
MOST_FOR_CUES = 300
MOST_FOR_DRAFT = 100
MOST_FOR_RANKING = 2000


def fit_contours(read: Reader, options: Options, model: Model) -> dict[str, Array]:
    """The cue distributions that `options` use, and their ranking if it is learned."""
    # All methods share these arrays. Fitted on its own large scale, `ss` does no better.
    options = replace(options.deciding, method="ms")

    def views(stage: str, most: int) -> Examples:
        return _with_turned(read(stage, most)) if options.cues == "learned" else read(stage, most)

    arrays = fit_grouping(views("Cues", MOST_FOR_CUES), options, model)
    if options.ranking == "learned":
        draft = views("Draft ranking", MOST_FOR_DRAFT)
        arrays |= fit_ranking(draft, options, model.updated(arrays), scales=1)
        arrays |= fit_ranking(views("Ranking", MOST_FOR_RANKING), options, model.updated(arrays))
    return arrays


def _with_turned(examples: Examples) -> Iterator[tuple[Photo, Truth]]:
    """Each example, and every second one on its side as well.

    The network errs more on a turned photo. That teaches what its mistakes look like, of which
    a training set holds fewer than the photos that users bring.
    """
    for index, (photo, truth) in enumerate(examples):
        yield photo, truth
        if index % 2:
            turned = Photo(photo.pixels.swapaxes(0, 1).copy(), photo.height, photo.width)
            objects = [Region.of(mask.T) for mask in truth.masks()]
            yield turned, Truth(truth.source, truth.height, truth.width, objects)
