"""Estrada and Elder's comparison of four methods, their distributions, and their Fourier claim.

python -m benchmarks.reproduce [DATA]

Prints the tables of docs/reproduction.md and redraws its plots.
"""

import argparse
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import get_args

import cv2
import numpy as np

from benchmarks.figures import panels, save
from benchmarks.peer import independent_score, run_peer, table
from benchmarks.reproduce_statistics import distributions, fourier_errors
from rimline.arrays import Doubles
from rimline.evaluation.scores import RANKS, best_errors, score_result
from rimline.evaluation.statistics import CONFIDENCE, Estimate
from rimline.evaluation.truth import Truth
from rimline.evaluation.truth_files import read_truth
from rimline.exports.jsonl import lines
from rimline.model import load_model
from rimline.options import Method, Options
from rimline.pipeline import extract_with


def truths_of(dataset: Path) -> dict[Path, Truth]:
    images = sorted((dataset / "images").iterdir())
    return {image: read_truth(dataset / "masks" / f"{image.stem}.png") for image in images}


def touches_frame(truth: Truth) -> bool:
    return any(mask[[0, -1]].any() or mask[:, [0, -1]].any() for mask in truth.masks())


def run(data: Path, dataset: Path) -> tuple[dict[str, Doubles], str]:
    """Each method's errors (images, 3), and a table of its cost and of the scorers' agreement."""
    truths, errors, rows = truths_of(dataset), {}, []
    peer = run_peer(data, dataset / "images")
    for method in get_args(Method):
        options = Options.of("paper", method=method)
        extract_with(next(iter(truths)), options, load_model())
        start = time.process_time()
        results = [extract_with(image, options, load_model()) for image in truths]
        cost = 1000 * (time.process_time() - start) / len(truths)
        scored = map(score_result, results, truths.values())
        errors[method.upper()] = ours = np.array(
            [best_errors([s.error for s in r]) for r in scored]
        )
        with tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
            Path(file.name).write_bytes(b"".join(lines(results)))
            theirs = independent_score(data, Path(file.name), dataset)
        apart = abs(ours.mean(axis=0) - [theirs[f"best_of_{rank}"] for rank in RANKS]).max()
        rows.append(
            [
                method.upper(),
                " / ".join(f"{mean:.3f}" for mean in ours.mean(axis=0)),
                f"{apart:.4f}",
                str(theirs["invalid_polygons"]),
                f"{np.mean([len(result.contours) for result in results]):.1f}",
                f"{cost:.0f} ms, {cost / peer:.2f}",
            ]
        )
    header = ["", "First / best of 5 / best of 20", "Scorers differ by", "Invalid", "Contours"]
    return errors, table([*header, f"CPU, over U²-Netp's {peer:.0f} ms"], rows)


def comparison(errors: Mapping[str, Doubles], name: str) -> str:
    """Fig. 5, from each method's best-of-20 error on the same images."""
    means = {method: Estimate.of(values) for method, values in errors.items()}
    excess = {m: Estimate.of(values - errors["MS"]) for m, values in errors.items() if m != "MS"}
    title = f"{means['MS'].count} images"
    figure, plots = panels((title, "", "Best-of-20 error"), (title, "", "Error less that of MS"))
    for plot, estimates in zip(plots, (means, excess), strict=True):
        heights, margins = np.array([(e.mean, e.margin) for e in estimates.values()]).T
        plot.bar(list(estimates), heights, 0.6, yerr=margins, capsize=4)
        plot.axhline(0, color="black", linewidth=0.8)
    save(figure, name)
    rows = [[method, f"{e.mean:.3f} ± {e.margin:.3f}", "", "", ""] for method, e in means.items()]
    for row, estimate in zip(rows[1:], excess.values(), strict=True):
        clear = (estimate.p_value or 0) < 1 - CONFIDENCE
        verdict = ("MS" if estimate.mean > 0 else row[0]) if clear else "neither"
        row[2:] = (
            f"{estimate.mean:+.3f} ± {estimate.margin:.3f}",
            f"{estimate.p_value:.2g}",
            verdict,
        )
    return table([title, "Error", "Less that of MS", "p", "Better at 95%"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared"))
    data = parser.parse_args().data
    cv2.setNumThreads(1)
    test, train = (data / f"data/objects/berkeley-{part}" for part in ("test", "train"))
    errors, summary = run(data, test)
    inside = ~np.array([touches_frame(truth) for truth in truths_of(test).values()])
    print(comparison({m: rows[:, -1] for m, rows in errors.items()}, "reproduction-errors"))
    print(comparison({m: rows[inside, -1] for m, rows in errors.items()}, "reproduction-inside"))
    print(summary)
    print(distributions(load_model()))
    print(fourier_errors(truths_of(train).values()))


if __name__ == "__main__":
    main()
