"""The message-passing kernel against a sum over every path."""

from itertools import product

import numpy as np
import pytest

from rimline.detectors.messages import DIRECTIONS, MOVES, SPREADS, TURNS, likelihood_ratios

CHANCES = np.array([0.05, 0.15, 0.5, 0.2, 0.1], np.float32)


def walks(x, y, direction, steps, evidence, guide, beyond):
    """The prior times the evidence of each walk of that many steps, one path at a time."""
    if steps == 0:
        yield 1.0
        return
    for i, j in product(range(3), repeat=2):
        u, v = x + MOVES[direction, 0] + i - 1, y + MOVES[direction, 1] + j - 1
        landing = float(SPREADS[direction, 0, i] * SPREADS[direction, 1, j])
        if not (0 <= u < evidence.shape[2] and 0 <= v < evidence.shape[1]):
            yield landing * beyond**steps
            continue
        turned = (direction + TURNS) % DIRECTIONS
        chances = CHANCES * guide[turned % 8, v, u]
        for onward, chance in zip(turned, chances / chances.sum(), strict=True):
            first = landing * float(chance * evidence[onward % 8, v, u])
            yield from (first * w for w in walks(u, v, onward, steps - 1, evidence, guide, beyond))


@pytest.mark.parametrize(("shape", "steps"), [((1, 1), 2), ((4, 5), 2), ((23, 3), 1), ((6, 2), 3)])
def test_kernel_equals_the_sum_over_paths(shape, steps):
    rng = np.random.default_rng(0)
    evidence, guide = rng.uniform(0.2, 3, (2, 8, *shape)).astype(np.float32)
    lengths = rng.random((steps + 1, steps + 1), np.float32)
    ratios = likelihood_ratios(evidence, guide, CHANCES, lengths, 0.7)
    for orientation, y, x in np.ndindex(ratios.shape):
        ahead, behind = (
            [sum(walks(x, y, direction, k, evidence, guide, 0.7)) for k in range(steps + 1)]
            for direction in (orientation, orientation + 8)
        )
        expected = evidence[orientation, y, x] / 8 * (ahead @ lengths @ behind)
        assert ratios[orientation, y, x] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("value", [0, 1e-30, 1e30, np.inf])
def test_extreme_evidence_neither_overflows_nor_underflows(value):
    evidence = np.full((8, 90, 90), value, np.float32)
    longest_only = np.zeros((13, 13), np.float32)
    longest_only[-1, -1] = 1
    ratios = likelihood_ratios(evidence, np.ones_like(evidence), CHANCES, longest_only, 1)
    limit = 10 ** (30 / 13 * (1 if value > 1 else -1))
    assert ratios[:, 45, 45].sum() == pytest.approx(limit**25, rel=1e-3, abs=0)
    assert np.isfinite(ratios).all()
    assert (ratios > 0).all()
