"""An evaluation as one HTML page that needs no other file."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
import numpy as np

from rimline.arrays import Array, Doubles
from rimline.contour import Result
from rimline.evaluation import plots, tables
from rimline.evaluation.boundary_scores import BoundarySummary
from rimline.evaluation.comparison import Comparison
from rimline.exports.annotations import pairs
from rimline.exports.pictures import encode
from rimline.photos import Photo

CASES = 8
PHOTO_SIZE = 420


@dataclass
class Case:
    """What is known of one image that the report shows."""

    photo: Photo | None = None
    truth: Sequence[Doubles] = ()
    results: dict[str, Result] = field(default_factory=dict)

    @property
    def size(self) -> tuple[int, int]:
        """The image's size, or where no one recorded it, the extent of its outlines."""
        for known in (*self.results.values(), self.photo):
            if known and known.width:
                return known.width, known.height
        shapes = [*self.truth, *(c.points for r in self.results.values() for c in r.contours)]
        width, height = np.concatenate([[(1, 1)], *shapes]).max(axis=0)
        return int(width) + 1, int(height) + 1


def chosen_cases(comparison: Comparison) -> dict[str, list[str]]:
    """The images to show under each heading. The first run decides which are the worst."""
    first, *others = (comparison.errors(label, 1) for label in comparison.runs)
    order = np.argsort(-first, kind="stable")
    groups = {"The worst cases": order[:CASES]}
    rest = order[CASES:][::-1]
    if others:
        rest = rest[np.argsort(-np.ptp([first, *others], axis=0)[rest], kind="stable")]
        groups["Where the runs differ most"] = rest[:CASES]
        rest = rest[CASES:][np.argsort(first[rest[CASES:]], kind="stable")]
    groups["Across the others, from the best down"] = rest[:: 1 + (len(rest) - 1) // CASES or 1]
    return {
        heading: [comparison.images[index] for index in indices]
        for heading, indices in groups.items()
        if len(indices)
    }


def contour_report(comparison: Comparison, cases: Mapping[str, Case]) -> bytes:
    """Tables, plots, and overlays like Estrada and Elder's Fig. 4 for `chosen_cases`."""
    place = {name: index for index, name in enumerate(comparison.images)}
    scores = {
        name: {label: run[place[name]] for label, run in comparison.runs.items()} for name in cases
    }
    return _page(
        means=tables.means_table(comparison),
        differences=tables.differences_table(comparison),
        plots=plots.contour_plots(comparison),
        groups=chosen_cases(comparison),
        cases=cases,
        scores=scores,
    )


def boundary_report(summaries: Mapping[str, BoundarySummary], totals: Mapping[str, Array]) -> bytes:
    """`totals` holds the summed `boundary_counts` of the runs for which they are known."""
    curves = plots.boundary_plots(totals) if totals else {}
    return _page(boundaries=tables.boundaries_table(summaries), plots=curves)


def _page(**content: object) -> bytes:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {
        "base64": lambda data: b64encode(data).decode(),
        "jpeg": lambda photo: encode(photo.pixels, ".jpg"),
        "points": lambda points: pairs(points.round(1), ",", " "),
    }
    template = Path(__file__).with_name("report.html").read_text("utf-8")
    return environment.from_string(template).render(content).encode(errors="replace")
