"""The method as three pure steps, and the loop that runs them in one process.

The queue's tasks call the same three steps, so both give the same contours.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Unpack

import cv2
import numpy as np

from rimline.contour import Contour, Result
from rimline.curves import Curves, scale_points
from rimline.detectors.network import OUTLINE
from rimline.detectors.object_maps import SOURCE_SIZE
from rimline.grouping.appearance import Appearance
from rimline.grouping.effort import effort_for
from rimline.grouping.evidence import gather
from rimline.grouping.graph import Graph
from rimline.grouping.runs import free_run, guided_run
from rimline.grouping.search import Candidates
from rimline.grouping.tangents import both_ways
from rimline.model import Model, load_model
from rimline.options import Choices, Options, Preset
from rimline.photos import ImageLike, Photo, read_photo
from rimline.polygons import finished
from rimline.ranking.features import Pool
from rimline.ranking.objects import separate_objects
from rimline.ranking.ranker import rank
from rimline.ranking.refinement import refined
from rimline.ranking.scene import Scene
from rimline.ranking.selection import best_cover, best_list, best_unlike
from rimline.snapping.snap import LARGE_SIZE, snapped

__all__ = ["Candidates", "Graph", "extract", "extract_with", "group", "load", "prepare", "select"]


def source_size(options: Options) -> int:
    """The long side past which a photo's pixels are of no use to the cues."""
    return max(options.deciding.size, SOURCE_SIZE) if options.cues == "learned" else options.size


def load(image: ImageLike, options: Options) -> Photo:
    """Decode an image at the size that the options need."""
    size = source_size(options)
    large = max(size, LARGE_SIZE) if options.cues == "learned" else None
    return read_photo(image, size, large=large, detail=options.size)


def prepare(photo: Photo, options: Options, model: Model, *, snapping: bool = True) -> list[Graph]:
    """A tangent graph for each scale, coarsest first."""
    evidence = gather(photo, options, model)
    scene = Scene.of(evidence.overview, photo.pixels)
    graphs: list[Graph] = []
    for scale in evidence.scales:
        seen = Appearance.of(scale.planes, both_ways(scale.tangents))
        log_odds = seen.log_odds(options, model)
        nodes = effort_for(options).likely_nodes(log_odds)
        final = scale is evidence.scales[-1]
        graphs.append(
            Graph(
                shape=(scale.planes.shape[0], scale.planes.shape[1]),
                size=(photo.width, photo.height),
                coarsest=not graphs,
                final=final,
                tangents=scale.tangents,
                energy=seen.on[OUTLINE, ::2].copy(),
                nodes=nodes,
                log_odds=log_odds.take(nodes, axis=1),
                tones=seen.tones.take(nodes, axis=0),
                scene=scene,
                pixels=photo.finest if snapping and final and options.cues == "learned" else None,
            )
        )
    return graphs


def group(graph: Graph, prior: Contour | None, options: Options, model: Model) -> Candidates:
    """One grouping run, guided by a contour of the scale before or by none."""
    if options.method in ("rc", "ej"):
        return _rival_run(graph, options)
    if prior is None:
        return free_run(graph, options, model)
    return guided_run(graph, graph.placed(prior.points), options, model)


def _rival_run(graph: Graph, options: Options) -> Candidates:
    from rimline.rivals import estrada_jepson, ratio_contour

    found = (ratio_contour if options.method == "rc" else estrada_jepson).find(graph, options)
    measures = np.array([(np.log(max(quality, 1e-9)), 0) for _, quality in found], np.float32)
    clockwise = [p if cv2.contourArea(p, oriented=True) > 0 else p[::-1] for p, _ in found]
    return Candidates(Curves.of(clockwise), measures.reshape(-1, 2))


def select(
    graph: Graph,
    runs: Sequence[Candidates],
    options: Options,
    model: Model,
    priors: Sequence[Contour] = (),
) -> list[Contour]:
    """The best of the runs that `priors` guided: the next scale's priors, or the result."""
    found, side = Candidates.pooled(runs), max(graph.shape)
    if priors and side > options.deciding.size:
        chains = refined(graph, found, [graph.placed(prior.points) for prior in priors])
        verdicts = [(prior.score, prior.distinct) for prior in priors]
    elif len(found):
        last = graph.final or side == options.deciding.size
        chosen = _ranked(Pool(graph, found), options, model, last=last)
        chains, verdicts = [found.curves.at(index) for index in chosen], list(chosen.values())
    else:
        return []
    if graph.pixels is not None:
        chains = snapped(chains, graph.shape, graph.pixels, graph.scene.maps)
    if graph.final:
        polygons = finished(chains, graph.zoom, graph.size)
    else:
        polygons = [scale_points(chain, *graph.zoom).astype(np.float64) for chain in chains]
    return [
        Contour(points, *verdict)
        for points, verdict in zip(polygons, verdicts, strict=True)
        if points is not None
    ]


def _ranked(
    pool: Pool, options: Options, model: Model, *, last: bool
) -> dict[int, tuple[float, bool]]:
    """The candidates to keep, best first, each with its score and whether it is distinct."""
    count = options.contours if last else options.priors
    if options.ranking == "learned":
        scores, chances = rank(pool, model, options.cues)
        objects = separate_objects(pool, scores, learned_cues=options.cues == "learned")
        chosen = [int(scores.argmax()), *objects]
        if last:
            chosen = best_list(pool, scores, chances, chosen, count)
        else:
            chosen = best_cover(pool, chances, chosen, count)
    else:
        scores = np.exp(pool.candidates.measures[:, 0])
        objects = separate_objects(pool, scores, learned_cues=False)
        chosen = best_unlike(pool, scores, count)
    chosen.sort(key=lambda index: (-scores[index], index))
    return {index: (round(float(scores[index]), 4), index in objects) for index in chosen}


def stages(
    photo: Photo, options: Options, model: Model, *, snapping: bool = True
) -> Iterator[tuple[Graph, list[Contour]]]:
    """Section 5's loop: each scale's graph with the contours chosen there, coarsest first."""
    contours: list[Contour] = []
    for graph in prepare(photo, options, model, snapping=snapping):
        runs = [group(graph, prior, options, model) for prior in (None, *contours)]
        contours = select(graph, runs, options, model, contours)
        yield graph, contours


def extract_with(image: ImageLike, options: Options, model: Model) -> Result:
    photo = load(image, options)
    *_, (_, contours) = stages(photo, options, model)
    name = os.fspath(image) if isinstance(image, str | os.PathLike) else ""
    return Result(name, photo.width, photo.height, contours)


def extract(
    image: ImageLike,
    *,
    preset: Preset | None = None,
    model: str | os.PathLike[str] | None = None,
    **choices: Unpack[Choices],
) -> Result:
    """The outlines of an image's salient objects, best first.

    `image` is a path, a file's bytes, an array (grey or RGB) or a PIL image. The keywords are the
    fields of `Options`, laid over the `preset`. `model` is a file from `rimline fit`.
    Raises `ImageError` for an image that cannot be read.
    """
    chosen = load_model(Path(model) if model else None)
    return extract_with(image, Options.of(preset, **choices), chosen)
