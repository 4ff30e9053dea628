"""Evaluating folders of boundary maps."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from rimline.arrays import Array
from rimline.errors import RimlineError
from rimline.evaluation import tables
from rimline.evaluation.boundary_scores import (
    BoundarySummary,
    boundary_counts,
    summarize_boundaries,
)
from rimline.evaluation.map_files import peaks_of, read_map
from rimline.photos.source import text_name
from rimline.photos.sources import walk
from rimline_services.cli.evaluate.runs import Outcome
from rimline_services.cli.local.job import LocalJob, Task
from rimline_services.cli.terminal import Tally

WIDEST_LINE = 0.1
"""As a share of the map's long side."""


def evaluate_maps(
    folders: list[Path], truth: Path | None, jobs: int | None, tally: Tally
) -> Outcome:
    if truth is None:
        raise RimlineError("boundary maps need --truth, such as a folder of BSDS .mat files")
    runs = {}
    for folder in folders:
        job = LocalJob([folder], truth, jobs, tally, maps=True)
        values = job.map(partial(_counts, peaks_of(walk([folder]))), "Scoring")
        runs[text_name(str(folder))] = dict(v for _, v in values if isinstance(v, tuple))
    shared = set.intersection(*map(set, runs.values()))
    if not shared:
        cause = "no scored map is in every one of them" if len(runs) > 1 else "no map was scored"
        raise RimlineError(f"{' and '.join(runs)}: {cause}")
    left_out = sorted(set().union(*runs.values()) - shared)
    tally.warn(f"{name}: left out, since only some folders have its map" for name in left_out)
    counts = {label: [run[name] for name in sorted(shared)] for label, run in runs.items()}
    return maps_outcome(
        {label: summarize_boundaries(run) for label, run in counts.items()},
        {label: np.sum(run, axis=0) for label, run in counts.items()},
    )


def maps_outcome(summaries: Mapping[str, BoundarySummary], totals: Mapping[str, Array]) -> Outcome:
    def report() -> bytes:
        from rimline.evaluation.report import boundary_report

        return boundary_report(summaries, totals)

    return Outcome(
        [tables.boundaries_table(summaries)], tables.boundaries_record(summaries), report
    )


def _counts(peaks: Mapping[str, float], task: Task) -> tuple[str, Array] | None:
    """With the name of the truth, by which the maps of several folders are paired."""
    if task.truth is None:
        return None
    strength = read_map(task.source.open(), peaks)
    side = max(9, round(WIDEST_LINE * max(strength.shape)))
    if cv2.erode(strength, np.ones((side, side), np.uint8), borderValue=(0,)).max() > 127:
        raise RimlineError(
            "this has filled areas, and a boundary map is light lines on black; "
            "to score contours, give their JSON Lines file"
        )
    truth = task.truth()
    return truth.source, boundary_counts(strength, truth)
