"""Estrada and Elder's Figs. 1 and 2, and how many Fourier coefficients a boundary needs."""

from collections.abc import Collection

import numpy as np
import shapely

from benchmarks.figures import panels, save
from benchmarks.peer import table
from rimline.evaluation.truth import Truth
from rimline.fitting.grouping import true_rings
from rimline.grouping.cues import section
from rimline.grouping.prior import REACH, fourier_outline
from rimline.model import Model
from rimline.options import Options

COEFFICIENTS = (9, 17, 25, 33, 49, 65, 99)
# The section of the model, its row, and the cue's value at the last knot.
CUES = {
    ("Fig. 1", "Boundary energy"): ("unary", 0, 1.0),
    ("Fig. 2, a and b", "Pixels from the prior"): ("prior", 0, REACH),
    ("Fig. 2, c and d", "Degrees from the prior"): ("prior", 1, 90.0),
}


def distributions(model: Model) -> str:
    """Plot the fitted likelihoods, and tabulate the proximity exponent."""
    stem = section(Options.of("paper"))
    figure, plots = panels(*((*labels, "Probability") for labels in CUES))
    for plot, (name, row, greatest) in zip(plots, CUES.values(), strict=True):
        for side in ("on", "off"):
            chances = model[f"{stem}/{name}/{side}"][row]
            plot.plot(np.linspace(0, greatest, len(chances)), chances, label=f"{side} the contour")
    save(figure, "reproduction-distributions")
    rows = [["Elder and Goldberg", "2.92"]]
    for title, options in (("`--preset paper`", Options.of("paper")), ("Default", Options())):
        rows.append([title, f"{model[f'{section(options)}/binary/proximity_exponent']:.2f}"])
    return table(["Tangents", "Proximity exponent"], rows)


def fourier_errors(truths: Collection[Truth]) -> str:
    """Section 5.1: the mean distance from a true outline to its reconstruction, in pixels."""
    rows = []
    for title, zoom in (("241 px, the paper's", 0.5), ("481 px", 1.0)):
        rings = [
            ring
            for truth in truths
            for ring in true_rings(truth, (round(zoom * truth.height), round(zoom * truth.width)))
        ]
        cells = []
        for count in COEFFICIENTS:
            rebuilt = (shapely.LinearRing(fourier_outline(ring, count)) for ring in rings)
            pairs = zip(rings, rebuilt, strict=True)
            errors = np.array([np.mean(shapely.distance(shapely.points(a), b)) for a, b in pairs])
            cells.append(f"{np.median(errors):.2f} ({(errors < 1).mean():.0%})")
        rows.append([title, *cells])
    return table([f"Coefficients, {len(rings)} outlines", *map(str, COEFFICIENTS)], rows)
