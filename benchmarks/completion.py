"""Ren and Malik's statistics and figures, and the boundary maps' scores and speed.

python -m benchmarks.completion [DATA] [--only PART...] [--maps NAME...]

Prints the tables of docs/boundaries.md and redraws its plots.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import get_args

import cv2
import numpy as np
from matplotlib.figure import Figure

from benchmarks import completion_drawings as drawings
from benchmarks.completion_scores import SCORED, f_measures, hit_rates
from benchmarks.completion_statistics import cue_information, shape_statistics
from benchmarks.figures import save
from benchmarks.peer import run_peer, table
from rimline.boundary_maps import boundaries, thin_map
from rimline.detectors.completion import combined, complete, completion_energy
from rimline.evaluation.truth_files import read_truth
from rimline.fitting.boundary_examples import Example
from rimline.model import load_model
from rimline.options import Cues
from rimline.photos import read_photo

TIMED_PHOTOS = 10
PEAK_MEMORY = """
import sys, rimline
rimline.boundaries(sys.argv[1], cues=sys.argv[2]).to_uint8()
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
"""


def examples(folder: Path) -> list[Example]:
    return [
        Example.of(read_photo(file), read_truth(folder / "groundTruth" / f"{file.stem}.mat"))
        for file in sorted((folder / "images").iterdir())
    ]


def drawn_figures() -> str:
    """Figs. 8 to 10."""
    shown = {
        "Kanizsa triangle": drawings.kanizsa(3),
        "Kanizsa square": drawings.kanizsa(4),
        "Dashed circle": drawings.dashed_circle(),
        "Faded edge": drawings.faded_edge(),
    }
    stages = ["Local model", "Fine scale alone", "Conditioned", "All scales"]
    figure, rows = Figure((10, 8), layout="constrained"), []
    for row, (name, drawing) in zip(figure.subplots(len(shown), 5), shown.items(), strict=True):
        scales = complete(drawing.pixels, load_model())
        alone = complete(drawing.pixels, load_model(), conditioned=False)[0]
        maps = (alone.local, alone.posterior, scales[0].posterior, combined(scales))
        thin = [thin_map(energy, drawings.SIDE, drawings.SIDE).strength for energy in maps]
        row[0].imshow(drawing.pixels)
        for axes, strength in zip(row[1:], thin, strict=True):
            bold = cv2.dilate(strength, np.ones((2, 2), np.uint8))
            axes.imshow(np.sqrt(bold), "gray_r", vmin=0, vmax=0.8)
        for axes, title in zip(row, [name, *stages], strict=True):
            axes.set(xticks=[], yticks=[])
            axes.set_title(title, fontsize=9)
        found = [drawings.along(strength, drawing.gaps) for strength in thin]
        rows.append(
            [name, *(f"{(f > 0).mean():.0%}, {f.min():.2f} / {np.median(f):.2f}" for f in found)]
        )
    save(figure, "completion-drawings")
    return table(["Figure", *stages], rows)


def _milliseconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return 1000 * (time.process_time() - start)


def speed(data: Path) -> str:
    files = sorted((data / "data/bsds/val/images").iterdir())[:TIMED_PHOTOS]
    pixels = read_photo(files[0]).pixels
    with tempfile.TemporaryDirectory() as folder:
        for file in files:
            shutil.copy(file, folder)
        peer, large, rows = run_peer(data, Path(folder)), Path(folder, "large.jpg"), []
        cv2.imwrite(str(large), cv2.resize(pixels, (4242, 2830), interpolation=cv2.INTER_CUBIC))
        for cues in get_args(Cues):
            boundaries(files[0], cues=cues)
            rows.append(row := [cues])
            for photos in (files, [large] * 3):
                cost = sum(_milliseconds(partial(_map_of, p, cues)) for p in photos) / len(photos)
                peak = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, photos[0], cues])
                row += [f"{cost:.0f} ms, {cost / peer:.2f}", f"{int(peak) / 1024:.0f} MB"]
    growth = []
    for zoom in (0.25, 0.5, 1, 2):
        zoomed = np.asarray(cv2.resize(pixels, None, fx=zoom, fy=zoom), np.uint8)
        cost = min(
            _milliseconds(partial(completion_energy, zoomed, load_model())) for _ in range(2)
        )
        count = zoomed.size // 3
        growth.append([f"{count:,}", f"{cost:.0f}", f"{1000 * cost / count:.2f}"])
    header = ["Cues", f"481×321, over U²-Netp's {peer:.0f} ms", "Peak", "12 megapixels", "Peak"]
    return f"{table(header, rows)}\n{table(['Pixels', 'ms', 'µs a pixel'], growth)}"


def _map_of(file: Path, cues: Cues) -> None:
    boundaries(file, cues=cues).to_uint8()


def main() -> None:
    parts: dict[str, Callable[[], str]] = {
        "shape": lambda: shape_statistics(examples(data / "data/bsds/train")),
        "cues": lambda: cue_information(examples(data / "data/bsds/train"), load_model()),
        "drawings": drawn_figures,
        "hits": lambda: hit_rates(examples(data / "data/bsds/val")),
        "speed": lambda: speed(data),
        "scores": lambda: f_measures(data, arguments.maps),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared"))
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--maps", nargs="+", choices=SCORED, default=SCORED)
    arguments = parser.parse_args()
    data: Path = arguments.data
    cv2.setNumThreads(1)
    for part in arguments.only:
        print(parts[part](), flush=True)


if __name__ == "__main__":
    main()
