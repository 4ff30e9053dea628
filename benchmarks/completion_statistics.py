"""Ren and Malik's statistics of contours and of cues, measured on people's boundaries."""

from collections.abc import Sequence

import numpy as np
from scipy.signal import lfilter
from scipy.stats import entropy, linregress

from benchmarks.figures import panels, save
from benchmarks.peer import table
from rimline.arrays import Array, Doubles
from rimline.detectors import measurement
from rimline.detectors.completion import Scale
from rimline.detectors.messages import DIRECTIONS, STEP
from rimline.detectors.oriented import ORIENTATIONS, strongest
from rimline.detectors.pb import lab_planes
from rimline.fitting import completion_prior as prior
from rimline.fitting.boundary_examples import Example
from rimline.model import Model
from rimline.planes import bounded, resized

LENGTH_BINS = np.unique(np.geomspace(10, 200, 16).round())
ORDERS, FOLDS = 5, 10
# A coarser direction counts as at most this many steps from the finest one.
WIDEST_OFFSET = 2
# A context's prediction leans on that of the order below with the weight of this many samples.
BACK_OFF = 10
PAPER_SIDE = 179
CUE_BINS = 32


def shape_statistics(examples: Sequence[Example]) -> str:
    """Figs. 1b and 2."""
    contours = [list(example.contours()) for example in examples]
    figure, (lengths, orders) = panels(
        ("Segment lengths", "Length in pixels", "Frequency"),
        ("Markov models over scales", "Order", "Bits a step, held out"),
    )
    laws = []
    for curvature in (prior.LEAST_CURVATURE / 2, prior.LEAST_CURVATURE, 2 * prior.LEAST_CURVATURE):
        found = np.concatenate([prior.segment_lengths(c, curvature) for cs in contours for c in cs])
        density = np.histogram(found, LENGTH_BINS)[0] / np.diff(LENGTH_BINS) / len(found)
        middles = np.sqrt(LENGTH_BINS[1:] * LENGTH_BINS[:-1])
        power, decay = (linregress(x, np.log(density)) for x in (np.log(middles), middles))
        figures = (f"{-power.slope:.2f}", f"{power.rvalue**2:.3f}", f"{decay.rvalue**2:.3f}")
        laws.append([f"{curvature}", str(len(found)), *figures])
        lengths.loglog(middles, density, ".-", label=f"Curvature over {curvature}")
    lengths.loglog(middles, 12 * middles**-1.994, "k:", label="The paper's slope")

    columns = []
    for label, causal in (("Whole curve", False), ("Past only", True)):
        fitted, held_out = _markov_bits([_walk(cs, causal) for cs in contours])
        orders.plot(range(1, ORDERS + 1), held_out[1:], ".-", label=label)
        columns += [-np.diff(fitted), -np.diff(held_out)]
    orders.set_xticks(range(1, ORDERS + 1))
    save(figure, "completion-prior")
    gains = [[str(k + 1), *(f"{c[k]:.3f}" for c in columns)] for k in range(ORDERS)]
    return "\n".join(
        [
            table(
                ["Least curvature", "Segments", "Exponent", "R², power", "R², exponential"], laws
            ),
            table(["Order", "Gain", "Held out", "Gain, past only", "Held out"], gains),
        ]
    )


def _walk(contours: Sequence[Doubles], causal: bool) -> Array:
    """Rows (1 + ORDERS, steps): the next turn, then Eq. 3's directions less the finest one."""
    walks = []
    for contour in contours:
        directions = prior.directions(contour, ORDERS)
        if causal:
            steps = np.exp(1j * prior.headings(contour)[::STEP])
            for level in range(1, ORDERS):
                trail = lfilter([1], [1, 2.0**-level - 1], steps)
                directions[level] = np.rint(np.angle(trail) * ORIENTATIONS / np.pi)
        walks.append(np.vstack([directions[0, 1:], directions[:, :-1]]) - directions[0, :-1])
    return np.asarray((np.concatenate(walks, axis=1) + ORIENTATIONS) % DIRECTIONS)


def _markov_bits(walks: Sequence[Array]) -> tuple[Doubles, Doubles]:
    """Bits to code a step at orders 0 to ORDERS: on the fitted images, and on held-out ones."""
    folds = np.concatenate([np.full(w.shape[1], index % FOLDS) for index, w in enumerate(walks)])
    turns, *offsets = np.concatenate(walks, axis=1)
    values = 2 * WIDEST_OFFSET + 1

    def bits(fit: Array, test: Array) -> list[float]:
        chance, context = np.full(test.sum(), 1 / DIRECTIONS), np.zeros(len(turns), int)
        totals = [-np.log2(chance).sum()]
        for offset in offsets:
            context = context * values + np.clip(
                offset - ORIENTATIONS + WIDEST_OFFSET, 0, values - 1
            )
            counts = np.bincount(
                (context * DIRECTIONS + turns)[fit], None, DIRECTIONS * values**ORDERS
            )
            counts = counts.reshape(-1, DIRECTIONS)
            seen = counts[context[test], turns[test]] + BACK_OFF * chance
            chance = seen / (counts.sum(axis=1)[context[test]] + BACK_OFF)
            totals.append(-np.log2(chance).sum())
        return totals

    held_out = np.sum([bits(folds != fold, folds == fold) for fold in range(FOLDS)], axis=0)
    return np.divide(bits(folds >= 0, folds >= 0), len(turns)), held_out / len(turns)


def cue_information(examples: Sequence[Example], model: Model) -> str:
    """Section 4.1's entropy and gains, at the size of the paper's images."""
    counts = np.zeros((2, CUE_BINS, CUE_BINS, 2))
    for example in examples:
        planes = lab_planes(resized(example.pixels, bounded(example.pixels.shape, PAPER_SIDE)))
        energies = measurement.energies_of(planes)
        distances = measurement.distances_of(planes, model["pb/textons"])
        votes = example.votes(planes.shape[1:])
        for colour, tally in enumerate(counts):
            gate = Scale.of(model, bool(colour), 1).gate
            contrast, orientation = strongest(measurement.contrast(energies, gate))
            change = np.take_along_axis(
                measurement.texture_change(distances, gate), orientation[None], 0
            )
            cells = tuple(
                (np.sqrt(p) * (CUE_BINS - 0.01)).astype(int) for p in (contrast, change[0])
            )
            np.add.at(tally, cells, np.dstack([1 - votes, votes]))
    rows = [["The paper", "0.2492", "0.0425", "0.0091"]]
    for name, tally in zip(("Grey", "Colour"), counts, strict=True):
        alone, one, both = (_uncertainty(tally.sum(axis=axes)) for axes in ((0, 1), 1, ()))
        rows.append([name, *(f"{bits:.4f}" for bits in (alone, alone - one, one - both))])
    return table(["Bits", "Entropy", "Gain of contrast", "Further gain of texture"], rows)


def _uncertainty(counts: Array) -> float:
    """The entropy of the last axis, given the others."""
    return float(entropy(counts.ravel(), base=2) - entropy(counts.sum(axis=-1).ravel(), base=2))
