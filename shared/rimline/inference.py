"""Running the shipped networks."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from rimline.arrays import Array, Floats


@cache
def _session(network: Path) -> Any:
    # Otherwise ONNX Runtime gives the machine an id and queues usage reports for its makers.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Images run side by side in processes.
    options.enable_mem_pattern = False  # It keeps a block for each size of input, and is no faster.
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])


def infer(network: Path, inputs: Mapping[str, Array]) -> Floats:
    output: Floats = _session(network).run(None, inputs)[0]
    return output
