"""Writing the docs' plots as small PNG files."""

import io
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from rimline.evaluation.plots import render

FOLDER = Path(__file__).parents[1] / "docs/figures"


def panels(*labels: tuple[str, str, str]) -> tuple[Figure, list[Axes]]:
    """A row of plots, each given its title and the names of its x and y axes."""
    figure = Figure((3.6 * len(labels), 3.2), layout="constrained")
    row = [
        figure.add_subplot(1, len(labels), index + 1, title=title, xlabel=across, ylabel=up)
        for index, (title, across, up) in enumerate(labels)
    ]
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, row


def save(figure: Figure, name: str) -> None:
    for axes in figure.axes:
        if axes.get_legend_handles_labels()[0]:
            axes.legend(frameon=False, fontsize=8)
    FOLDER.mkdir(exist_ok=True)
    picture = Image.open(io.BytesIO(render(figure, "png"))).convert("RGB")
    picture.quantize(64, Image.Quantize.MAXCOVERAGE).save(FOLDER / f"{name}.png", optimize=True)
