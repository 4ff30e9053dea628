"""Time and memory of every method, cue and export through every interface, beside U²-Netp.

python -m benchmarks.speed [DATA] [--headline]
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.peer import peer_command, run_peer, table
from benchmarks.queue_speed import http_export, idle_latency, queue_rate
from benchmarks.service_rig import rig
from benchmarks.speed_inputs import BSDS, LARGE, THUMBNAIL, make_inputs
from rimline.exports.formats import FORMATS
from rimline.options import Options

CORES = 2
RIMLINE = str(Path(sys.executable).with_name("rimline"))
CONTOURS: list[dict[str, Any]] = [
    {},
    {"method": "ss"},
    {"ranking": "geometric-mean"},
    {"size": 1024},
    {"cues": "pb"},
    {"cues": "completion"},
    *({"preset": "paper", "method": method} for method in ("ms", "ss", "rc", "ej")),
]
BOUNDARIES = ("learned", "pb", "completion")
# A child's peak memory starts at its parent's, so commands are started by a small process.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss)
"""


class Cost(NamedTuple):
    """Milliseconds an image, and the largest process's peak megabytes."""

    cpu: float
    wall: float
    peak: float

    def __str__(self) -> str:
        digits = int(self.cpu < 10)
        return f"{self.cpu:.{digits}f} / {self.wall:.{digits}f} / {self.peak:.0f}"


def in_python(task: str, folder: Path, **keywords: Any) -> Cost:
    command = [sys.executable, "-m", "benchmarks.in_process", task, str(folder)]
    return Cost(*json.loads(subprocess.check_output([*command, json.dumps(keywords)])))


def as_command(command: list[str], images: int) -> Cost:
    """A whole process and its children, from start to exit."""
    launched = [sys.executable, "-S", "-c", LAUNCHER, *command]
    cpu, wall, peak = map(float, subprocess.check_output(launched).split())
    return Cost(1000 * cpu / images, 1000 * wall / images, peak / 1024)


def on_command_line(task: str, folder: Path, *flags: str) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        command = [RIMLINE, task, str(folder), "-j", str(CORES), "-o", f"{scratch}/out", *flags]
        return as_command(command, len(list(folder.iterdir())))


def flags_of(choices: dict[str, Any]) -> list[str]:
    return [word for name, value in choices.items() for word in (f"--{name}", str(value))]


def queued(figures: dict[str, Any]) -> Cost:
    peak = max(figures["peak_mb_by_process"].values())
    return Cost(figures["cpu_ms"], 1000 / figures["images_a_second"], peak)


def headline(data: Path, scratch: Path) -> str:
    """The ratios that the project is judged by, with default settings."""
    few = make_inputs(data, scratch, {BSDS: 50, LARGE: 6})
    one, many = (make_inputs(data, scratch, {BSDS: count})[BSDS] for count in (1, 800))
    peer, ours = run_peer(data, few[BSDS]), in_python("extract", few[BSDS]).cpu
    paper = in_python("extract", few[BSDS], preset="paper").cpu
    with ThreadPoolExecutor(CORES) as pool:
        peer_rate = sum(1000 / ms for ms in pool.map(run_peer, [data] * CORES, [few[BSDS]] * CORES))
    local_rate = 1000 / on_command_line("extract", many).wall
    with rig(processes=CORES) as stack:
        rate = queue_rate(stack, [many])[1]["images_a_second"]
    with rig(processes=CORES) as stack:
        latency = idle_latency(stack, sorted(few[BSDS].iterdir())[:20])["median_ms"]
    large, decoding = (in_python(task, few[LARGE]).cpu for task in ("extract", "decode"))
    cold, peer_cold = (
        statistics.median(as_command(command, 1).wall for _ in range(5))
        for command in ([RIMLINE, "extract", str(one)], peer_command(data, one))
    )
    rows = {
        "CPU ms an image, against U²-Netp": (ours, peer),
        "The same with `--preset paper`": (paper, peer),
        "Images a second through the queue, against U²-Netp on both cores": (rate, peer_rate),
        "The same, against `rimline extract --jobs 2`": (rate, local_rate),
        "Ms from upload to result on an idle service, against U²-Netp": (latency, peer),
        "CPU ms for 12 MP, against a full decode plus one BSDS photo": (large, decoding + ours),
        "Ms for `rimline extract` on one photo, against U²-Netp's script": (cold, peer_cold),
    }
    body = [[name, f"{a:.1f}", f"{b:.1f}", f"{a / b:.3g}"] for name, (a, b) in rows.items()]
    return table(["Measure", "Rimline", "Yardstick", "Ratio"], body)


def rows_for(data: Path, size: str, folder: Path) -> list[list[str]]:
    rows = [["U²-Netp", size, f"{run_peer(data, folder):.0f}", "", "", ""]]
    photos = sorted(folder.iterdir())
    # The service computes an image once, so the latency runs need a stack of their own.
    with rig(processes=CORES) as stack:
        waits = [idle_latency(stack, photos[:3], Options.of(**c))["median_ms"] for c in CONTOURS]
    with rig(processes=CORES) as stack:
        batches = []
        for choices, wait in zip(CONTOURS, waits, strict=True):
            python = in_python("extract", folder, **choices)
            command = on_command_line("extract", folder, *flags_of(choices))
            batch, figures = queue_rate(stack, [folder], Options.of(**choices))
            batches.append(batch)
            name = f"`{' '.join(flags_of(choices))}`" if choices else "Default"
            rows.append(
                [name, size, str(python), str(command), f"{wait:.0f}", str(queued(figures))]
            )
        for priors, cues in enumerate(BOUNDARIES, 1):
            python = in_python("boundaries", folder, cues=cues)
            command = on_command_line("boundaries", folder, "--cues", cues)
            options = Options(priors=priors)  # Options of its own, or the contours would be reused.
            both = queued(queue_rate(stack, [folder], options, cues)[1])  # type: ignore[arg-type]
            rows.append([f"Boundaries, {cues}", size, str(python), str(command), "", str(both)])
        for form in FORMATS:
            python = in_python("export", folder, format=form)
            command = on_command_line("extract", folder, "--format", form)
            http = http_export(stack, batches[0], form)
            served = Cost(http["cpu_ms"], http["wall_ms"], http["peak_mb"])
            rows.append([f"Export, {form}", size, str(python), str(command), str(served), ""])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared"))
    parser.add_argument("--headline", action="store_true", help="leave out the full table")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print(headline(arguments.data, Path(scratch)), flush=True)
        if not arguments.headline:
            folders = make_inputs(
                arguments.data, Path(scratch), {THUMBNAIL: 16, BSDS: 16, LARGE: 4}
            )
            body = [row for item in folders.items() for row in rows_for(arguments.data, *item)]
            print("CPU ms / wall ms an image / peak MB of the largest process\n")
            print(table(["Job", "Input", "Python", "Command line", "HTTP", "Queue"], body))


if __name__ == "__main__":
    main()
