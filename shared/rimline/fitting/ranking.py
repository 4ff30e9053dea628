"""Fitting the learned ranking on the candidates that the search really finds."""

from collections.abc import Iterable, Iterator

import numpy as np

from rimline.arrays import Array
from rimline.contour import Contour
from rimline.errors import RimlineError
from rimline.evaluation.scores import score_contour
from rimline.evaluation.truth import Truth
from rimline.fitting.perceptron import Lesson, train
from rimline.model import Model
from rimline.options import Options
from rimline.photos import Photo
from rimline.pipeline import Candidates, Graph, group, prepare, select
from rimline.ranking.features import Pool

NOISE = {"learned": 1.0, "pb": 0.2, "completion": 0.2}
"""The network's maps mostly settle the choice, and a fit that leans on finer distinctions chooses
worse on unfamiliar photos. Without those maps, fine distinctions are all there is."""


def fit_ranking(
    examples: Iterable[tuple[Photo, Truth]],
    options: Options,
    model: Model,
    scales: int | None = None,
) -> dict[str, Array]:
    """The model's arrays under `ranking/<cues>/`, from the first few `scales` or from all.

    Past the first scale the candidates depend on the priors, which `model`'s ranking chooses.
    """
    taught = [
        lesson
        for photo, truth in examples
        for lesson in lessons(prepare(photo, options, model)[:scales], truth, options, model)
    ]
    if not taught:
        raise RimlineError("no contour was found in any image, so there is nothing to rank")
    layers = train(taught, NOISE[options.cues])
    return {f"ranking/{options.cues}/{k}": layer for k, layer in enumerate(layers)}


def lessons(graphs: list[Graph], truth: Truth, options: Options, model: Model) -> Iterator[Lesson]:
    """The features and true errors of each scale's pool."""
    priors: list[Contour] = []
    for graph in graphs:
        runs = [group(graph, prior, options, model) for prior in (None, *priors)]
        if graph is not graphs[-1]:
            priors = select(graph, runs, options, model, priors)
        pool = Pool(graph, Candidates.pooled(runs))
        if len(pool.candidates):
            curves = pool.curves_in(truth.height, truth.width).each()
            errors = [score_contour(points.astype(np.float64), truth).error for points in curves]
            yield Lesson(pool.features(), np.array(errors, np.float32))
