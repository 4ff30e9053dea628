"""A batch goes through every fault in `chaos_faults`, and must come out as `extract` gives it.

python -m benchmarks.chaos [DATA]
"""

import argparse
import json
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.chaos_faults import FAULTS, duplicating
from benchmarks.chaos_worker import POISON
from benchmarks.service_rig import Rig, rig, until
from rimline.contour import Result
from rimline.exports.jsonl import to_record
from rimline.model import load_model
from rimline.options import Options
from rimline.photos.source import Source
from rimline.pipeline import extract_with
from rimline_services.schemas import Batch

DUPLICATED = 0.2
PARCEL = 4

# Written in the transaction that ends an image, so that it counts endings exactly.
AUDIT = (
    "CREATE TABLE endings (image_id bigint)",
    """CREATE FUNCTION note_ending() RETURNS trigger LANGUAGE plpgsql
       AS 'BEGIN INSERT INTO endings VALUES (NEW.id); RETURN NULL; END'""",
    "CREATE TRIGGER note_ending AFTER UPDATE ON images FOR EACH ROW EXECUTE FUNCTION note_ending()",
)


def run_chaos(
    sources: Sequence[Source], options: Options, lease: float, log: Callable[[str], object] = print
) -> dict[str, Any]:
    """Figures of which `problems` must be empty."""
    # Small messages spread each image over both workers, and a small backlog keeps uploads going.
    settings = {"lease": lease, "runs_per_message": 2 + options.priors // 4, "processes": 2}
    settings["max_backlog"] = len(sources) // 10
    with rig("benchmarks.chaos_worker", supervise=True, **settings) as stack:
        for statement in AUDIT:
            stack.sql(statement)
        batch, start = stack.client.open_batch("chaos", options), time.monotonic()
        with duplicating(stack, DUPLICATED) as copies, ThreadPoolExecutor(1) as thread:
            upload = thread.submit(_upload, stack, batch, sources)
            for number, (name, fault) in enumerate(FAULTS.items(), 1):
                done = _await_done(stack, batch, number * len(sources) // (len(FAULTS) + 2))
                log(f"{time.monotonic() - start:5.0f} s, {done} images done: {name}")
                fault(stack)
            upload.result()
            until(lambda: stack.client.batch(batch).state != "running", 600)
        figures = {
            "images": len(sources),
            "seconds": round(time.monotonic() - start),
            "duplicated_messages": len(copies),
            **dict(stack.sql("SELECT name, value FROM counters WHERE name ~ '^(retries|tasks)'")),
        }
        problems, results = _audit(stack, batch, len(sources)), list(stack.client.results(batch))
    return {**figures, "problems": problems + _differences(sources, results, options)}


def _upload(stack: Rig, batch: Batch, sources: Sequence[Source]) -> None:
    everything = [Source("poison.png", POISON), *sources]
    for start in range(0, len(everything), PARCEL):
        stack.client.upload(batch, everything[start : start + PARCEL])


def _await_done(stack: Rig, batch: Batch, count: int) -> int:
    """Waits for `count` images, and for some to end since the fault before."""
    least = max(count, min(stack.client.batch(batch).done + 1, count + 10))
    until(lambda: stack.client.batch(batch).done >= least, 300)
    return stack.client.batch(batch).done


def _audit(stack: Rig, batch: Batch, images: int) -> list[str]:
    batch = stack.client.batch(batch)
    endings = stack.sql("SELECT count(*), count(DISTINCT image_id) FROM endings")[0]
    checks = {
        f"the counts are wrong: {batch}": (batch.done, batch.failed) == (images, 1),
        f"not every image ended once: {endings}": tuple(endings) == (images + 1, images + 1),
        "rows of work in flight are left": stack.rows_in_flight() == 0,
    }
    return [problem for problem, passed in checks.items() if not passed]


def _differences(sources: Sequence[Source], results: list[Result], options: Options) -> list[str]:
    poison, *others = results
    problems = [] if "worker died" in (poison.failure or "") else [f"the poison gave {poison}"]
    for source, result in zip(sources, others, strict=True):
        expected = replace(extract_with(source.read(), options, load_model()), image=source.name)
        if _text(result) != _text(expected):
            problems.append(f"{source.name}: {result.failure or 'other contours than extract'}")
    return problems


def _text(result: Result) -> str:
    return json.dumps(to_record(result), default=lambda array: array.tolist())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared"))
    parser.add_argument("--images", type=int, default=2000)
    arguments = parser.parse_args()
    photos = sorted((arguments.data / "data/objects/duts-train/images").iterdir())
    sources = [Source(photo.name, photo) for photo in photos[: arguments.images]]
    figures = run_chaos(sources, Options(), lease=5)
    print(json.dumps(figures, indent=2))
    return int(bool(figures["problems"]))


if __name__ == "__main__":
    sys.exit(main())
