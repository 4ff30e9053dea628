"""How a scale's grouping runs are divided among messages."""

import cv2
import pytest
from skimage import data

from rimline.options import Options
from rimline_workers.messages import SECONDS_A_MESSAGE, Sender


@pytest.mark.parametrize(
    ("runs", "share_of_a_message", "messages"),
    [(21, 0, 1), (21, 0.01, 1), (33, 0, 2), (21, 0.1, 3), (21, 5, 21)],
)
def test_many_runs_or_long_ones_take_more_messages(runs, share_of_a_message, messages):
    packs = Sender(None, 32).pack(range(runs), share_of_a_message * SECONDS_A_MESSAGE)
    assert len(packs) == messages
    assert sorted(number for pack in packs for number in pack) == list(range(runs))


def test_a_long_coarsest_run_does_not_spread_the_short_runs_after_it(client, counted, tmp_path):
    cv2.imwrite(tmp_path / "coffee.png", data.coffee())
    with counted("images:extracted", "tasks:group") as counts:
        client.wait(client.submit(tmp_path, Options(hypotheses=2000)).batch)
    assert counts == [1, 0]
