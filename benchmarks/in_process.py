"""Time one Python call over a folder in a fresh process, for `benchmarks.speed`.

python -m benchmarks.in_process extract|boundaries|decode|export FOLDER KEYWORDS_AS_JSON
"""

import json
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2

import rimline
from rimline.exports.formats import Export
from rimline.exports.saving import save


def decode(file: Path) -> object:
    return cv2.imread(str(file))


def job(task: str, files: list[Path], keywords: dict[str, Any], scratch: Path) -> Callable[[], Any]:
    if task == "export":
        results = [rimline.extract(file) for file in files]
        export = Export(**keywords)
        output = scratch / ("out" if export.traits.per_image else f"out{export.suffix}")
        return partial(save, results, export, output, lambda result: result.image)
    call = decode if task == "decode" else partial(getattr(rimline, task), **keywords)
    call(files[0])
    return lambda: deque(map(call, files), maxlen=0)


def main() -> None:
    task, folder, keywords = sys.argv[1:]
    files = sorted(Path(folder).iterdir())
    with tempfile.TemporaryDirectory() as scratch:
        run = job(task, files, json.loads(keywords), Path(scratch))
        cpu, wall = time.process_time(), time.perf_counter()
        run()
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    peak = int(status["VmHWM"].split()[0]) / 1024
    print(json.dumps([1000 * cpu / len(files), 1000 * wall / len(files), peak]))


if __name__ == "__main__":
    main()
