import itertools
import os
import signal
import time

import pytest

from rimline_services.cli.local.pool import AHEAD, ordered_map


def invert(number):
    if number in (7, 8, 25):
        os.kill(os.getpid(), signal.SIGKILL)
    return 1 / number


@pytest.mark.parametrize("jobs", [1, 3])
def test_an_item_that_raises_or_kills_its_process_fails_alone(jobs):
    values = dict(ordered_map(invert, range(30), jobs))
    assert list(values) == list(range(30))
    assert "ZeroDivisionError" in str(values.pop(0))
    assert all("killed or crashed" in str(values.pop(number)) for number in (7, 8, 25))
    assert values == {number: 1 / number for number in values}


def large_answer(number):
    if number == 3:  # Dies while the answer is on its way.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
    return bytes(4_000_000)


def test_a_child_that_dies_while_answering_hangs_nothing():
    values = {}
    for number, value in ordered_map(large_answer, range(8), 1):
        values[number] = value
        time.sleep(0.8 * (number == 2))
    assert [number for number, value in values.items() if isinstance(value, Exception)] == [3]
    assert len(values) == 8


def test_items_are_taken_only_a_little_ahead():
    numbers = itertools.count(100)
    values = ordered_map(invert, numbers, 2)
    assert len(list(itertools.islice(values, 50))) == 50
    values.close()
    assert next(numbers) <= 150 + 2 * AHEAD
