"""A worker whose kernels are waits of their measured length, so that 16 fit on two cores.

Everything else is real: messages, statements, the image store, and results of the usual size.
"""

import json
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rimline import pipeline
from rimline.contour import Contour
from rimline.model import load_model
from rimline.options import Options
from rimline.pipeline import Graph
from rimline_services.cli import main

PLAN = "SCALING_PLAN"
"""The variable that holds, as JSON, a `photo`, a `preset` and each step's `seconds`."""


def replace_kernels(photo: str, preset: Any, seconds: dict[str, float]) -> None:
    options, model = Options.of(preset), load_model()
    stages = list(pipeline.stages(pipeline.load(Path(photo), options), options, model))
    chosen = {graph.shape: contours for graph, contours in stages}
    found = pipeline.group(stages[-1][0], None, options, model)

    def prepare(*_: object) -> list[Graph]:
        time.sleep(seconds["prepare"])
        return [graph for graph, _ in stages]

    def select(graph: Graph, runs: Sequence[object], *_: object) -> list[Contour]:
        # One wait for a scale's runs: a kernel does not give up the core after each.
        time.sleep(seconds["scales"] / len(stages))
        return chosen[graph.shape]

    stand_ins = {"load": lambda *_: None, "prepare": prepare, "group": lambda *_: found}
    vars(pipeline).update(stand_ins, select=select)


if __name__ == "__main__":
    replace_kernels(**json.loads(os.environ[PLAN]))
    sys.exit(main())
