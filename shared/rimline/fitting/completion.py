"""Fitting Ren and Malik's measurement model (section 4), by maximum likelihood.

Each stage is fitted on the output of the one before, for every scale, in grey and in colour.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.optimize import minimize

from rimline.arrays import Array, Floats
from rimline.detectors import measurement
from rimline.detectors.completion import (
    SCALES,
    Completion,
    Scale,
    calibrated,
    complete_scale,
    measure_scales,
)
from rimline.detectors.measurement import Cues, Peaks
from rimline.detectors.oriented import ORIENTATIONS, resized_stack
from rimline.detectors.pb import lab_planes
from rimline.detectors.ridges import find_ridges
from rimline.fitting.boundary_examples import Example, logistic_regression, spaced_sample, surprise
from rimline.fitting.completion_prior import headings
from rimline.model import Model

SAMPLES = 200_000
CALIBRATION_EXAMPLES = 40
# At each scale, how many pixels from a person's boundary still count as on it.
REACHES = (2, 1, 1)
# People draw a pixel or two beside an edge, which flattens the fitted Eq. 7. This steepens it.
SHARPENING = 3
COLOUR_TERMS = np.array([0, 1, 0, 0, 0, 1], bool)
MODES = (False, True)
# Starting values and ranges.
GATE = [(10, 1, 200), (10, 0, 200), (-3, -12, 2), (4, 0, 30), (4, 0, 30), (3, 0, 30)]
POSITION = [(2, 1, 20), (2, 0, 20), (0.5, 0, 5), (0.2, 0, 5)]
SPREAD = [(0.1, 0.001, 5), (1, 0, 50)]

Part = tuple[bool, int]
"""Whether colour is used, and the level of the pyramid."""


def fit_measurement(examples: Sequence[Example], model: Model) -> dict[str, Array]:
    """The model's arrays for each `Scale`. `model` gives the textons and the prior."""
    fitted: dict[str, dict[Part, Array]] = {"gate": _fit_gates(examples, model)}
    fitted |= _fit_uncertainties(examples, model, fitted["gate"])
    few = examples[:: -(-len(examples) // CALIBRATION_EXAMPLES)]
    fitted["calibration"] = _fit_calibrations(few, model, fitted)
    return {
        f"completion/{name}": np.array(
            [[parts[colour, level] for level in range(SCALES)] for colour in MODES], np.float32
        )
        for name, parts in fitted.items()
    }


def cues_of(example: Example, model: Model) -> Iterator[tuple[int, Cues]]:
    return measure_scales(lab_planes(example.pixels), model["pb/textons"])


def sampled(cues: Cues, at: Array) -> Cues:
    """The cues at some pixels, given by flat indices: (2, 8, n) and (3, 8, n)."""
    distances = np.stack([resized_stack(d, cues.energies.shape[2:]) for d in cues.distances])
    return Cues(*(a.reshape(len(a), ORIENTATIONS, -1)[..., at] for a in (cues.energies, distances)))


def _most_likely(loss: Callable[[Floats], float], table: Sequence[Sequence[float]]) -> Floats:
    """Minimize over multiples of the starting values, so that all parameters have one scale."""
    start, low, high = np.array(table, float).T

    def scaled(multiples: Array) -> float:
        return 100 * loss((multiples * start).astype(np.float32))

    found = minimize(
        scaled,
        np.ones(len(start)),
        bounds=[(min(ends), max(ends)) for ends in zip(low / start, high / start, strict=True)],
        method="SLSQP",
        options={"eps": 1e-3, "maxiter": 40},
        tol=1e-5,
    )
    return np.asarray(found.x * start, np.float32)


def _joined(samples: Sequence[Sequence[Array]]) -> list[Array]:
    return [np.concatenate(column, axis=-1) for column in zip(*samples, strict=True)]


def _fit_gates(examples: Sequence[Example], model: Model) -> dict[Part, Array]:
    """Eqs. 5 and 6."""
    samples = defaultdict(list)
    for example in examples:
        for level, cues in cues_of(example, model):
            votes = example.votes(cues.energies.shape[2:], REACHES[level]).ravel()
            at = spaced_sample(len(votes), SAMPLES // (2 * len(examples)))
            samples[level].append((*sampled(cues, at), votes[at]))

    def fit(colour: bool, energies: Floats, distances: Floats, votes: Floats) -> Floats:
        used = colour | ~COLOUR_TERMS

        def loss(gate: Floats) -> float:
            change = measurement.texture_change(distances, gate * used)
            return surprise(
                (measurement.contrast(energies, gate * used) * change).max(axis=0), votes
            )

        return np.asarray(_most_likely(loss, GATE) * used)

    return {(c, level): fit(c, *_joined(samples[level])) for c in MODES for level in samples}


def _fit_uncertainties(
    examples: Sequence[Example], model: Model, gates: dict[Part, Array]
) -> dict[str, dict[Part, Array]]:
    """Eq. 7 on all pixels, and Eq. 8 on those of the people's contours."""
    anywhere, on_contours = defaultdict(list), defaultdict(list)
    for example in examples:
        traced = list(example.contours())
        points = np.concatenate([np.empty((0, 2)), *(c[1:] for c in traced)])
        angles = np.concatenate([np.empty(0), *map(headings, traced)])
        chosen = spaced_sample(len(angles), SAMPLES // (4 * len(examples)))
        truths = np.rint(angles[chosen] * ORIENTATIONS / np.pi).astype(int) % ORIENTATIONS
        for level, cues in cues_of(example, model):
            votes = example.votes(cues.energies.shape[2:])
            at = spaced_sample(votes.size, SAMPLES // len(examples))
            columns, rows = ((points[chosen] + 0.5) / 2**level).astype(int).T
            for colour in MODES:
                found = measurement.peaks(cues, gates[colour, level])
                anywhere[colour, level].append([plane.ravel()[at] for plane in (*found, votes)])
                on_contours[colour, level].append([*(p[rows, columns] for p in found), truths])

    def position(*columns: Array) -> Floats:
        found, votes = Peaks(*columns[:-1]), columns[-1]
        base, slope, *powers = _most_likely(
            lambda x: surprise(measurement.suppressed(found, x), votes), POSITION
        )
        root = base ** (1 / SHARPENING)  # The factor at a distance of 0 stays as fitted.
        return np.array([root, slope * root / base, *(SHARPENING * power for power in powers)])

    def spread(*columns: Array) -> Floats:
        found, at = Peaks(*columns[:-1]), (columns[-1], np.arange(len(columns[-1])))
        return _most_likely(
            lambda x: -np.log(measurement.orientation_shares(found, x)[at]).mean(dtype=float),
            SPREAD,
        )

    return {
        "position": {part: position(*_joined(rows)) for part, rows in anywhere.items()},
        "spread": {part: spread(*_joined(rows)) for part, rows in on_contours.items()},
        "rate": {part: _joined(rows)[-1].mean() for part, rows in anywhere.items()},
    }


def _fit_calibrations(
    examples: Sequence[Example], model: Model, fitted: dict[str, dict[Part, Array]]
) -> dict[Part, Array]:
    """The curve from Eq. 12 to the share of people who drew near a crest.

    Each scale's posterior guides the next, so they are fitted from the coarsest.
    """
    calibrations: dict[Part, Array] = {}
    measured = [cues_of(example, model) for example in examples]
    results: dict[tuple[bool, int], Completion] = {}
    for _ in range(SCALES):
        samples = defaultdict(list)
        for index, (level, cues) in enumerate(map(next, measured)):
            votes = examples[index].votes(cues.energies.shape[2:], REACHES[level])
            for colour in MODES:
                known = {name: parts[colour, level] for name, parts in fitted.items()}
                scale = Scale(**known, calibration=np.zeros(2, np.float32))
                result = complete_scale(cues, scale, results.get((colour, index)), model)
                crests = find_ridges(np.log(result.support), -np.inf)
                samples[colour].append((crests.strength[None], votes[crests.rows, crests.columns]))
                results[colour, index] = result
        for colour in MODES:
            calibrations[colour, level] = logistic_regression(*_joined(samples[colour]))
        for (colour, _), result in results.items():
            result.posterior[:] = calibrated(result.support, calibrations[colour, level])
    return calibrations
