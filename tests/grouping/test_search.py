"""The beam search against a slow, exhaustive one."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from rimline.grouping.search import Limits, Nodes, search
from rimline.grouping.tangents import both_ways

UNBOUNDED = Limits(50_000, 16, 1e-3, 1e9, contours=50_000, tolerance=1e-9, crowd=50_000)


def random_nodes(seed, count, links_each):
    rng = np.random.default_rng(seed)
    starts = rng.uniform(0, 20, (count, 2))
    ends = both_ways(np.hstack([starts, starts + rng.normal(0, 3, (count, 2))]).astype(np.float32))
    tangents = np.arange(2 * count, dtype=np.int32) // 2
    others = [rng.permutation(np.flatnonzero(tangents != t))[:links_each] for t in tangents]
    links = np.array(others, np.int32)
    log_p, link_log_p = (-rng.random(shape, np.float32) for shape in (len(ends), links.shape))
    return Nodes(ends, tangents, log_p, links, link_log_p)


def key(points):
    """A cycle's tangents, from its least one."""
    rows = list(map(tuple, np.reshape(points, (-1, 4)).tolist()))
    start = rows.index(min(rows))
    return tuple(rows[start:] + rows[:start])


def exhaustive(nodes, continuations):
    """Every simple clockwise cycle, with its log geometric mean."""
    found = {}

    def extend(path, log_f):
        gains = nodes.link_log_p[path[-1]] + nodes.log_p[nodes.links[path[-1]]]
        for column in np.argsort(-gains)[:continuations]:
            node, total = nodes.links[path[-1], column], log_f + gains[column]
            if node == path[0]:
                ring = shapely.LinearRing(nodes.ends[path].reshape(-1, 2))
                if ring.is_simple and ring.is_ccw:
                    found[key(nodes.ends[path])] = total / len(path)
            elif node > path[0] and nodes.tangents[node] not in nodes.tangents[path]:
                extend([*path, node], total)

    for start in range(len(nodes.ends)):
        extend([start], 0.0)
    return found


def as_dict(candidates):
    return dict(zip(map(key, candidates.curves.each()), candidates.measures[:, 0], strict=True))


@settings(max_examples=40)
@given(seed=st.integers(0, 10**6), count=st.integers(3, 7), continuations=st.integers(2, 4))
def test_a_wide_beam_finds_exactly_the_simple_cycles(seed, count, continuations):
    nodes = random_nodes(seed, count, 4)
    found = search(nodes, UNBOUNDED._replace(continuations=continuations))
    assert as_dict(found) == pytest.approx(exhaustive(nodes, continuations), abs=1e-5)
    assert (np.diff(found.measures[:, 0]) <= 0).all()


@settings(max_examples=20)
@given(seed=st.integers(0, 10**6), hypotheses=st.integers(1, 12))
def test_a_narrow_beam_finds_only_true_cycles(seed, hypotheses):
    nodes = random_nodes(seed, 6, 5)
    truth = exhaustive(nodes, 16)
    found = as_dict(search(nodes, UNBOUNDED._replace(hypotheses=hypotheses, crowd=1)))
    assert found == pytest.approx({cycle: truth[cycle] for cycle in found}, abs=1e-5)


def ring_nodes(points):
    """Tangents along a closed curve, each linked to the next two."""
    count = len(points) // 2
    links = ((np.arange(count)[:, None] + [1, 2]) % count).astype(np.int32)
    link_log_p = np.tile(np.float32([-0.1, -2]), (count, 1))
    ends = points.astype(np.float32).reshape(-1, 4)
    return Nodes(ends, np.arange(count, dtype=np.int32), np.zeros(count, "f4"), links, link_log_p)


ANGLES = np.linspace(0, 2 * np.pi, 120, endpoint=False) + 0.01


def test_near_duplicates_count_as_one():
    circle = ring_nodes(50 * np.column_stack([np.cos(ANGLES), np.sin(ANGLES)]))
    limits = UNBOUNDED._replace(hypotheses=500, crowd=5)
    assert len(search(circle, limits)) > 20
    (best,) = search(circle, limits._replace(tolerance=0.05)).curves.each()
    assert key(best) == key(circle.ends)


def test_a_long_path_may_not_cross_its_distant_past():
    curl = 60 * np.cos(ANGLES) + 25
    limacon = ring_nodes(curl[:, None] * np.column_stack([np.cos(ANGLES), np.sin(ANGLES)]))
    assert len(search(limacon, UNBOUNDED._replace(hypotheses=200, crowd=2))) == 0
