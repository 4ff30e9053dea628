"""The report's plots, as SVG."""

import io
import warnings
from collections.abc import Mapping

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rimline.arrays import Array
from rimline.evaluation.boundary_scores import precision_recall
from rimline.evaluation.comparison import ERRORS, Comparison
from rimline.evaluation.scores import RANKS, WORST

MOST_DOTS = 2000
HEADROOM = 1.3
"""Leaves the top of a plot free for its legend."""


def contour_plots(comparison: Comparison) -> dict[str, bytes]:
    """Each plot under its caption."""
    return {
        "Mean error, with 95% confidence intervals": _means(comparison),
        "Mean error of the best among the first contours": _by_rank(comparison),
        "How the first contour's error is spread": _spread(comparison),
        "The first contour's score against its error": _calibration(comparison),
    }


def boundary_plots(counts: Mapping[str, Array]) -> dict[str, bytes]:
    """From each run's `boundary_counts`, summed over its images."""
    axes = _axes("Recall", "Precision")
    for table in counts.values():
        precision, recall = precision_recall(table[table[:, 3] > 0])
        axes.plot(recall, precision, marker=".")
    axes.set(xlim=(0, 1), ylim=(0, 1))
    return {"Precision and recall at each threshold": _finish(axes, list(counts))}


def render(figure: Figure, kind: str) -> bytes:
    """A figure as a `png`, `jpg`, `svg` or `pdf` file."""
    file = io.BytesIO()
    with warnings.catch_warnings(), rc_context({"svg.fonttype": "none", "svg.hashsalt": "rimline"}):
        # In an SVG the browser draws the text, in any script.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format=kind, metadata={"Date": None} if kind == "svg" else None)
    return file.getvalue()


def _means(comparison: Comparison) -> bytes:
    axes, count = _axes("", "Error"), len(comparison.runs)
    for index, label in enumerate(comparison.runs):
        means = [comparison.means(label)[key] for key in ERRORS]
        places = np.arange(len(means)) + (index - (count - 1) / 2) * 0.8 / count
        heights, margins = [m.mean for m in means], [m.margin or 0 for m in means]
        axes.bar(places, heights, 0.72 / count, yerr=margins, capsize=3, label="run")
    axes.set_xticks(range(len(ERRORS)), list(ERRORS.values()))
    axes.set_ylim(0, HEADROOM * axes.get_ylim()[1])
    return _finish(axes, list(comparison.runs))


def _by_rank(comparison: Comparison) -> bytes:
    axes, ranks = _axes("Contours considered", "Error"), range(1, max(RANKS) + 1)
    for label in comparison.runs:
        axes.plot(ranks, [comparison.errors(label, rank).mean() for rank in ranks], marker=".")
    axes.set(xticks=(1, 5, 10, 15, 20), ylim=(0, HEADROOM * axes.get_ylim()[1]))
    return _finish(axes, list(comparison.runs))


def _spread(comparison: Comparison) -> bytes:
    axes, levels = _axes("Error", "Share of images at or below it"), np.linspace(0, WORST, 201)
    for label in comparison.runs:
        errors = np.sort(comparison.errors(label, 1))
        axes.plot(levels, np.searchsorted(errors, levels, "right") / len(errors))
    axes.set(xlim=(0, WORST), ylim=(0, 1.02))
    return _finish(axes, list(comparison.runs))


def _calibration(comparison: Comparison) -> bytes:
    axes = _axes("Score", "Error")
    for scores in comparison.runs.values():
        sample = scores[:: 1 + len(scores) // MOST_DOTS]
        axes.plot([s.confidence for s in sample], [s.best(1) for s in sample], ".", alpha=0.6)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.04, WORST + 0.04))
    return _finish(axes, list(comparison.runs))


def _axes(across: str, up: str) -> Axes:
    axes = Figure((5, 3.3), layout="constrained").add_subplot(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="0.9")
    axes.set_axisbelow(True)
    return axes


def _finish(axes: Axes, labels: list[str]) -> bytes:
    handles = axes.get_legend_handles_labels()[0] or axes.get_lines()
    legend = axes.legend(handles, [label[-40:] for label in labels], frameon=False, fontsize=9)
    for text in legend.get_texts():
        text.set_parse_math(False)
    assert isinstance(axes.figure, Figure)
    return render(axes.figure, "svg")
