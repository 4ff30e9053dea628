"""A short form of `make chaos`, and workers that come and go."""

import sys
import time
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.chaos import run_chaos
from benchmarks.chaos_worker import ENDLESS
from benchmarks.service_rig import drawn_sources, rig, until
from rimline.model import load_model, model_file
from rimline.options import Options
from rimline.photos.source import Source
from rimline.pipeline import load, stages
from tests.service.helpers import CHEAP, assert_as_extracted, new_batch

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the faults need Linux")


def test_every_image_ends_once_through_every_fault():
    figures = run_chaos(
        list(drawn_sources(range(156), 160, 120)), replace(CHEAP, size=160), lease=1.5
    )
    assert figures["problems"] == []
    assert figures["duplicated_messages"] > 20
    assert figures["tasks:group"] > 100


@pytest.fixture(scope="module")
def stack():
    with rig(processes=2, runs_per_message=1, lease=5) as stack:
        yield stack


def test_each_run_travels_alone_when_told_to_and_sigterm_loses_nothing(stack):
    sources, options = list(drawn_sources(range(8), 240, 180)), Options(priors=5)
    batch = new_batch(stack.client, options)
    stack.client.upload(batch, sources)
    until(lambda: stack.client.batch(batch).done)
    worker = stack.children["worker"]
    worker.stop()
    assert (worker.process.returncode, stack.client.status().workers) == (0, {})
    assert stack.sql("SELECT id FROM jobs WHERE active > 0") == []
    worker.start()
    results = list(stack.client.results(stack.client.wait(batch)))
    worker.stop()

    guided = 0
    for source, result in zip(sources, results, strict=True):
        assert_as_extracted(result, source.read(), options)
        *coarser, _ = stages(load(source.read(), options), options, load_model())
        guided += sum(len(priors) for _, priors in coarser)
    counters = dict(stack.sql("SELECT name, value FROM counters"))
    assert counters["tasks:group"] >= guided > len(sources)
    assert "retries:restart" not in counters
    assert stack.rows_in_flight() == 0
    worker.start()


def test_sigterm_ends_a_worker_whose_process_has_yet_to_accept_a_message():
    with rig(processes=1) as stack:
        worker, (_, process) = stack.children["worker"], stack.family("worker")
        process.suspend()
        batch = new_batch(stack.client)
        stack.client.upload(batch, drawn_sources(range(1)))
        until(lambda: stack.sql("SELECT id FROM jobs"))
        time.sleep(1)  # The message reaches the process's pipe.
        worker.ask_to_stop()
        time.sleep(2)  # The worker stops reading results.
        process.resume()
        worker.wait(20)
        assert (worker.process.returncode, stack.client.batch(batch).done) == (0, 1)


def test_workers_of_two_models_each_take_their_own_batches(stack, tmp_path):
    name, array = next((n, a) for n, a in load_model().arrays.items() if n.startswith("pb/"))
    (path := tmp_path / "other.npz").write_bytes(model_file({name: np.nextafter(array, array + 1)}))
    stack.service("other", "worker", model=path, processes=1).start()
    stack.await_workers(3)
    batches = [new_batch(stack.client, model=load_model(p).version) for p in (None, path)]
    for batch in batches:
        stack.client.upload(batch, drawn_sources(range(4)))
        assert stack.client.wait(batch).done == 4
    stack.children["other"].stop()
    theirs = stack.children["other"].log.read_text()
    assert [theirs.count(f"batch={batch.id} ") for batch in batches] == [0, 4]


def test_an_image_that_hangs_fails_alone_at_the_time_limit():
    with rig("benchmarks.chaos_worker", processes=1, time_limit=3, lease=1, attempts=1) as stack:
        batch = new_batch(stack.client)
        stack.client.upload(batch, [Source("endless.png", ENDLESS), *drawn_sources(range(3))])
        endless, *others = stack.client.results(stack.client.wait(batch))
    assert "ran out of time" in endless.failure
    assert [result.failure for result in others] == [None] * 3
