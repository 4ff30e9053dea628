"""The cue network: a figure map, an object-outline map and a general boundary map."""

import os
from functools import cache
from typing import Any

from rimline.arrays import Bytes, Floats
from rimline.model import NETWORK

FIGURE, OUTLINE, BOUNDARY = range(3)
CELL = 32


@cache
def _session() -> Any:
    # Otherwise ONNX Runtime gives the machine an id and queues usage reports for its makers.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Images run side by side in processes.
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(NETWORK, options, providers=["CPUExecutionProvider"])


def run_network(pixels: Bytes) -> Floats:
    """Logits (3, h / 2, w / 2) for RGB pixels (h, w, 3) whose sides are multiples of 32."""
    logits: Floats = _session().run(None, {"pixels": pixels})[0]
    return logits
