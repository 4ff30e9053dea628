"""The queue's speed: its rate over a folder, one image on an idle service, exports and queries.

    python -m benchmarks.queue_speed [DATA]

The functions take a `rig()` and return plain figures, for other benchmarks to put in their tables.
"""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

from benchmarks.service_rig import Rig, drawn_sources, milliseconds_each, rig
from rimline.exports.formats import FORMATS
from rimline.options import Cues, Options
from rimline.photos.source import Source
from rimline_services.schemas import Batch


def warm_up(stack: Rig, options: Options | None = None, boundaries: Cues | None = None) -> None:
    """Lets every worker process load what the options need."""
    batch = stack.client.open_batch(uuid4().hex, options, boundaries=boundaries)
    stack.client.upload(batch, drawn_sources(range(4 * stack.settings.processes)))
    stack.client.wait(batch)
    stack.client.delete(batch)


def queue_rate(
    stack: Rig,
    paths: Sequence[Path],
    options: Options | None = None,
    boundaries: Cues | None = None,
) -> tuple[Batch, dict[str, Any]]:
    """From the first byte read to the last result stored. The rig must not hold these already."""
    warm_up(stack, options, boundaries)
    before, start = stack.cpu_seconds(), time.perf_counter()
    submission = stack.client.submit(paths, options, boundaries=boundaries)
    batch = stack.client.wait(submission.batch)
    seconds, cpu = time.perf_counter() - start, stack.cpu_seconds()
    if batch.done != batch.total or submission.known:
        raise RuntimeError(f"not every image was computed: {batch}")
    by_process = milliseconds_each(before, cpu, batch.total)
    return batch, {
        "images": batch.total,
        "images_a_second": round(batch.total / seconds, 2),
        "cpu_ms": round(sum(by_process.values()), 2),
        "cpu_ms_by_process": by_process,
        "peak_mb_by_process": stack.megabytes(),
    }


def idle_latency(
    stack: Rig, photos: Sequence[Path], options: Options | None = None
) -> dict[str, float]:
    """Milliseconds from starting one photo's upload to holding its contours, a photo at a time."""
    warm_up(stack, options)
    client, times, batches = stack.client, [], []
    for photo in photos:
        batches.append(batch := client.open_batch(uuid4().hex, options))
        time.sleep(0.1)
        start = time.perf_counter()
        client.upload(batch, [Source(photo.name, photo)])
        client.wait(batch)
        (result,) = client.results(batch)
        times.append(1000 * (time.perf_counter() - start))
        if result.failure:
            raise RuntimeError(f"{photo}: {result.failure}")
    for batch in batches:
        client.delete(batch, wait=batch is batches[-1])
    return {"median_ms": round(statistics.median(times), 1), "worst_ms": round(max(times), 1)}


def http_export(stack: Rig, batch: Batch, form: str) -> dict[str, float]:
    """Wall and server CPU milliseconds an image, and the API's peak memory so far."""
    before, start = stack.cpu_seconds(), time.perf_counter()
    path = f"/api/batches/{batch.id}/export"
    size = sum(map(len, stack.client.connection.stream(path, format=form)))
    seconds = time.perf_counter() - start
    cpu = milliseconds_each(before, stack.cpu_seconds(), batch.total)
    return {
        "wall_ms": round(1000 * seconds / batch.total, 2),
        "cpu_ms": round(cpu["api"] + cpu["postgres"], 2),
        "kilobytes": round(size / batch.total / 1000, 1),
        "peak_mb": stack.megabytes()["api"],
    }


def http_query(stack: Rig, pages: int = 20, **query: Any) -> list[float]:
    """Milliseconds for each of up to `pages` successive pages of /api/contours."""
    times, query = [], {name: value for name, value in query.items() if value is not None}
    for _ in range(pages):
        start = time.perf_counter()
        response = stack.client.connection.request("GET", "/api/contours", params=query)
        times.append(1000 * (time.perf_counter() - start))
        if (following := response.json()["next"]) is None:
            break
        query["after"] = following
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared"))
    parser.add_argument("--images", type=int, default=200)
    arguments = parser.parse_args()
    photos = sorted((arguments.data / "data/bsds/train/images").resolve().iterdir())
    with tempfile.TemporaryDirectory() as folder:
        for photo in photos[: arguments.images]:
            Path(folder, photo.name).symlink_to(photo)
        with rig(processes=2) as stack:
            print("idle", json.dumps(idle_latency(stack, photos[:20])))
            batch, figures = queue_rate(stack, [Path(folder)])
            print("queue", json.dumps(figures))
            for form in FORMATS:
                print(form, json.dumps(http_export(stack, batch, form)))
            times = http_query(stack, batch=batch.id, sort="-score")
            print("query", json.dumps({"median_ms": round(statistics.median(times), 1)}))
            for line in stack.client.connection.request("GET", "/metrics").text.splitlines():
                if line.startswith("rimline_stage"):
                    print(line)


if __name__ == "__main__":
    main()
