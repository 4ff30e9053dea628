"""Estrada and Elder's Fig. 3 for any photo: how its outline is found, scale by scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from rimline.arrays import Array, Bytes
from rimline.errors import OptionError
from rimline.evaluation.plots import render
from rimline.exports.signature import signed
from rimline.grouping.prior import fourier_outline
from rimline.model import Model
from rimline.options import Options
from rimline.photos import ImageLike
from rimline.pipeline import Graph, group, load, select, stages

KINDS = ("png", "jpg", "jpeg", "svg", "pdf")
COLUMNS = ("Tangents", "Spatial prior", "Multi-scale contour", "Single-scale contour")
COLOURS = ("#2fd0ff", "#ffc400", "#ff5ca0")
PANEL_INCHES = 3.2


@dataclass(frozen=True)
class Row:
    """One scale. Each outline is in full-size pixels, or None where there is none."""

    graph: Graph
    prior: Array | None
    """The smoothed best contour of the scale before."""
    multi_scale: Array | None
    single_scale: Array | None


def scale_picture(image: ImageLike, options: Options, model: Model, suffix: str = ".png") -> bytes:
    """A picture with a row for each scale, coarsest first, as a file of the kind `suffix`."""
    if (kind := suffix.lower().lstrip(".")) not in KINDS:
        raise OptionError("the picture's name must end in .png, .jpg, .svg or .pdf")
    photo, rows, prior = load(image, options), [], None
    for graph, contours in stages(photo, options, model):
        only = replace(graph, coarsest=True, final=True)
        alone = select(only, [group(only, None, options, model)], options, model)
        best = contours[0].points if contours else None
        rows.append(Row(graph, prior, best, alone[0].points if alone else None))
        prior = None if best is None else fourier_outline(best, options.coefficients)
    picture = render(_figure(photo.finest, (photo.width, photo.height), rows), kind)
    return picture if kind in ("svg", "pdf") else signed(picture)


def _figure(pixels: Bytes, size: tuple[int, int], rows: Sequence[Row]) -> Figure:
    across, down = (max(PANEL_INCHES * side / max(size), 1.8) for side in size)
    figure = Figure((len(COLUMNS) * across + 0.6, len(rows) * down + 0.4), layout="constrained")
    grid = figure.subplots(len(rows), len(COLUMNS), squeeze=False)
    for row, panels in zip(rows, grid, strict=True):
        height, width = row.graph.shape
        seen = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
        for panel in panels:
            opacity = 0.25 if panel is panels[0] else 1
            panel.imshow(seen, extent=(0, *size, 0), interpolation="nearest", alpha=opacity)
            panel.set(xticks=[], yticks=[], frame_on=False, autoscale_on=False)
        tangents = row.graph.tangents.reshape(-1, 2, 2) * row.graph.zoom
        panels[0].add_collection(LineCollection(list(tangents), colors="#14181d", linewidths=0.8))
        panels[0].set_ylabel(f"{width}×{height}, {len(tangents)} tangents", fontsize=9)
        outlines = (row.prior, row.multi_scale, row.single_scale)
        for panel, outline, colour in zip(panels[1:], outlines, COLOURS, strict=True):
            _draw(panel, outline, colour)
    for panel, title in zip(grid[0], COLUMNS, strict=True):
        panel.set_title(title, fontsize=11)
    return figure


def _draw(panel: Axes, outline: Array | None, colour: str) -> None:
    rim = [withStroke(linewidth=3.2, foreground="#14181d")]
    if outline is None:
        panel.text(0.04, 0.05, "none", color="white", path_effects=rim, transform=panel.transAxes)
    else:
        panel.plot(*np.vstack([outline, outline[0]]).T, color=colour, lw=1.6, path_effects=rim)
