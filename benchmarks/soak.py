"""One batch of 100,000 distinct small images: its rate, memory and Redis, tenth by tenth.

    python -m benchmarks.soak

All are uploaded before the first is worked on, so that uploading does not slow the first tenth.
A shared host's speed drifts by more than the target allows, so the batch then takes another tenth
while a new stack works on the same images at the same time. Both then meet the same drift.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable
from typing import Any, cast

from benchmarks.chaos_faults import broker
from benchmarks.service_rig import Rig, drawn_sources, milliseconds_each, rig
from rimline.options import Options
from rimline_services.schemas import Batch
from rimline_workers.messages import queue_name

OPTIONS = Options(cues="pb", ranking="geometric-mean", size=32, priors=2, hypotheses=8, contours=3)
SIZE = (32, 24)
LEAST_RATE = 0.9
MOST_GROWTH_MB = 10


def load(stack: Rig, seeds: range) -> Batch:
    """Adds images to the batch, and leaves the dispatcher stopped."""
    stack.children["dispatcher"].kill()
    batch = stack.client.open_batch("soak", OPTIONS)
    stack.client.upload(batch, drawn_sources(seeds, *SIZE))
    return batch


def beside_new_stack(aged: Rig, seeds: range) -> float:
    """The rate of a stack that has worked long, over a new one's, as they share the cores."""
    with rig(processes=aged.settings.processes) as new:
        loaded = [(stack, load(stack, seeds)) for stack in (aged, new)]

        def pending_once(stop: Callable[[list[int]], bool]) -> list[int]:
            while not stop(left := [stack.client.batch(batch).pending for stack, batch in loaded]):
                time.sleep(0.2)
            return left

        for stack, _ in loaded:
            stack.children["dispatcher"].start()
        first = pending_once(lambda left: max(left) < 0.95 * len(seeds))
        last = pending_once(lambda left: min(left) < 0.05 * len(seeds))
    aged.client.wait(loaded[0][1])
    return (first[0] - last[0]) / (first[1] - last[1])


def watch(stack: Rig, batch: Batch, images: int) -> list[dict[str, Any]]:
    """A row of figures for each tenth of the batch."""
    tenths: list[dict[str, Any]] = []
    cpu, before, longest = stack.cpu_seconds(), 0, 0
    with broker(stack) as redis:
        while len(tenths) < 10:
            time.sleep(0.5)
            longest = max(longest, cast(int, redis.llen(queue_name(batch.model))))
            done = images - stack.client.batch(batch).pending
            if done >= images * (len(tenths) + 1) // 10:
                cpu, earlier = stack.cpu_seconds(), cpu
                memory = cast(dict[str, int], redis.info("memory"))["used_memory_peak"]
                row = {
                    "done": done,
                    "cpu_ms": milliseconds_each(earlier, cpu, max(done - before, 1)),
                    "own_mb": stack.megabytes("RssAnon"),
                    "longest_queue": longest,
                    "redis_peak_mb": round(memory / 2**20, 1),
                }
                print(json.dumps(row), flush=True)
                tenths.append(row)
                before = done
    return tenths


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=100_000)
    parser.add_argument("--processes", type=int, default=2)
    arguments = parser.parse_args()
    images = arguments.images
    with rig(processes=arguments.processes) as stack:
        start = time.monotonic()
        batch = load(stack, range(images))
        print(f"uploaded in {time.monotonic() - start:.0f} s", flush=True)
        stack.children["dispatcher"].start()
        tenths = watch(stack, batch, images)
        spans = stack.sql("""
            SELECT count(*) / extract(epoch FROM max(finished_at) - min(finished_at))
            FROM (SELECT finished_at, ntile(10) OVER (ORDER BY finished_at) FROM images) AS ended
            GROUP BY ntile ORDER BY ntile
        """)
        rates = [round(float(row[0]), 1) for row in spans]
        first, last = tenths[0]["own_mb"], tenths[-1]["own_mb"]
        figures: dict[str, Any] = {
            "done": stack.client.batch(batch).done,
            "distinct_files": stack.sql("SELECT count(DISTINCT file) FROM images")[0][0],
            "contours": stack.sql("SELECT count(*) FROM contours")[0][0],
            "images_a_second": rates,
            "last_over_first": round(rates[-1] / rates[0], 3),
            "growth_mb": {name: round(last[name] - first[name], 1) for name in first},
            "rows_in_flight": stack.rows_in_flight(),
        }
        another_tenth = range(images, images + images // 10)
        figures["aged_over_new"] = round(beside_new_stack(stack, another_tenth), 3)
        start = time.monotonic()
        stack.client.delete(batch)
        figures["seconds_to_delete"] = round(time.monotonic() - start)
    print(json.dumps(figures))
    passed = (
        figures["done"] == figures["distinct_files"] == images
        and min(figures["last_over_first"], figures["aged_over_new"]) >= LEAST_RATE
        and max(figures["growth_mb"].values()) <= MOST_GROWTH_MB
        and figures["rows_in_flight"] == 0
    )
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
