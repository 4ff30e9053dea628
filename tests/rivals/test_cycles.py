"""Ratio Contour's optimum, against enumeration."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest

from rimline.rivals._matching import Matcher
from rimline.rivals.cycles import Cycles, Links


def lightest_matching(weights):
    @cache
    def rest(free):
        if not free:
            return 0
        first, *others = free
        partners = (v for v in others if np.isfinite(weights[first, v]))
        totals = (weights[first, v] + rest(tuple(u for u in others if u != v)) for v in partners)
        return min(totals, default=np.inf)

    return rest(tuple(range(len(weights))))


@pytest.mark.parametrize("spread", [2, 6, 1000])
def test_matching_is_the_lightest(spread):
    rng = np.random.default_rng(spread)
    for _ in range(150):
        count = 2 * rng.integers(1, 9)
        joined = np.triu(rng.random((count, count)) < rng.uniform(0.1, 0.7), 1)
        joined[range(0, count, 2), range(1, count, 2)] = True
        weights = np.triu(rng.integers(-spread, spread, (count, count)), 1)
        joined, weights = joined | joined.T, weights + weights.T
        starts = np.append(0, joined.sum(axis=1).cumsum()).astype(np.int32)
        mates = Matcher(starts, np.nonzero(joined)[1].astype(np.int32), weights[joined]).solve()
        assert np.array_equal(mates[mates], range(count))
        assert joined[range(count), mates].all()
        total = weights[range(count), mates].sum() / 2
        assert total == lightest_matching(np.where(joined, weights, np.inf))


def all_ratios(links, fragments):
    """Of every cycle through the given fragments."""
    ways = {}
    for (u, v), *figures in zip(links.ends.tolist(), links.costs, links.lengths, strict=True):
        ways[u, v] = ways[v, u] = np.array(figures)

    def extend(start, end, free, totals):
        if (end, start) in ways:
            yield np.divide(*(totals + ways[end, start]))
        for entry in (2 * f + side for f in free for side in (0, 1)):
            if (end, entry) in ways:
                yield from extend(start, entry ^ 1, free - {entry // 2}, totals + ways[end, entry])

    for first in fragments:
        yield from extend(2 * first, 2 * first + 1, {f for f in fragments if f > first}, 0)


@pytest.mark.parametrize("seed", range(60))
def test_each_cycle_is_the_best_that_is_left(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(2, 8))
    pairs = np.array([p for p in combinations(range(2 * count), 2) if p[0] // 2 != p[1] // 2])
    ends = rng.permutation(pairs)[: rng.integers(1, 5 * count)].astype(np.int32)
    links = Links(ends, rng.exponential(1, len(ends)), rng.uniform(0.5, 9, len(ends)))
    cycles, left = Cycles(count, links), set(range(count))
    while cycle := cycles.best():
        assert cycle.ratio == pytest.approx(min(all_ratios(links, left)))
        used = [end // 2 for end in cycle.exits]
        assert len(set(used)) == len(used)
        cycles.remove(used[:1])
        left.remove(used[0])
    assert not list(all_ratios(links, left))


def test_a_fragment_is_not_run_there_and_back():
    """Loops at both ends of fragment 0 make a free dumbbell, which is not a contour."""
    loops = [(0, 2), (0, 3), (1, 4), (1, 5)]
    links = Links(np.array([*loops, (3, 4)], np.int32), np.array([0, 0, 0, 0, 6.0]), np.ones(5))
    cycle = Cycles(3, links).best()
    assert (cycle.ratio, len(cycle.exits)) == (2, 3)
