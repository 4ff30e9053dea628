"""How the queue scales from 1 to 16 worker processes, and what an image costs its servers.

    python -m benchmarks.scaling [DATA]

The kernels are replaced by waits of their measured length: see `scaling_worker`.
"""

import argparse
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from benchmarks.scaling_worker import PLAN
from benchmarks.service_rig import drawn_sources, milliseconds_each, rig, until
from rimline import pipeline
from rimline.model import load_model
from rimline.options import Options

PROCESSES = (1, 4, 16)
LEAST_EFFICIENCY = 0.85


def kernel_seconds(photos: list[Path], options: Options) -> dict[str, float]:
    """CPU seconds an image in decoding and `prepare`, and in the scales' runs and selections."""
    model = load_model()
    pipeline.extract_with(photos[0], options, model)
    start = time.process_time()
    for photo in photos:
        pipeline.prepare(pipeline.load(photo, options), options, model)
    middle = time.process_time()
    for photo in photos:
        pipeline.extract_with(photo, options, model)
    prepare, whole = (middle - start) / len(photos), (time.process_time() - middle) / len(photos)
    return {"prepare": prepare, "scales": max(whole - prepare, 0)}


def measure(processes: int, options: Options, images: int) -> dict[str, Any]:
    """The rate between the first and the last tenth of a batch that was uploaded beforehand."""
    with rig("benchmarks.scaling_worker", processes=processes) as stack:
        stack.children["dispatcher"].kill()
        batch = stack.client.open_batch("scaling", options)
        stack.client.upload(batch, drawn_sources(range(images), 32, 24))
        stack.children["dispatcher"].start()
        until(lambda: stack.client.batch(batch).done)
        before, done = stack.cpu_seconds(), stack.client.batch(batch).done
        stack.client.wait(batch)
        cpu = milliseconds_each(before, stack.cpu_seconds(), images - done)
        ends = [row[0] for row in stack.sql("SELECT finished_at FROM images ORDER BY 1")]
    ends = ends[images // 10 : -images // 10]
    rate = (len(ends) - 1) / (ends[-1] - ends[0]).total_seconds()
    return {"processes": processes, "images_a_second": round(rate, 1), "cpu_ms": cpu}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared"))
    parser.add_argument("--preset", choices=("default", "paper"), default="default")
    parser.add_argument("--seconds", type=float, default=10, help="for each number of processes")
    parser.add_argument("--processes", type=int, nargs="+", default=PROCESSES)
    arguments = parser.parse_args()
    photos = sorted((arguments.data / "data/bsds/train/images").resolve().iterdir())[:20]
    options = Options.of(arguments.preset)
    seconds = kernel_seconds(photos, options)
    plan = {"photo": str(photos[0]), "preset": arguments.preset, "seconds": seconds}
    os.environ[PLAN] = json.dumps(plan)
    print(f"kernels: {1000 * sum(seconds.values()):.1f} ms an image")
    rates, efficiency = [], 1.0
    for processes in arguments.processes:
        images = round(processes * arguments.seconds / sum(seconds.values()))
        row = measure(processes, options, images)
        rates.append(row["images_a_second"] / processes)
        efficiency = min(efficiency, rates[-1] / rates[0])
        print(json.dumps({**row, "efficiency": round(rates[-1] / rates[0], 3)}), flush=True)
    return int(efficiency < LEAST_EFFICIENCY)


if __name__ == "__main__":
    sys.exit(main())
