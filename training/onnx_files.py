"""Writing a PyTorch module as a small ONNX file."""

from pathlib import Path

import numpy as np
import onnx
import onnxscript.optimizer
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

SMALLEST_HALVED = 1024
EVERYTHING = 1 << 24


def store_halved(graph: onnx.GraphProto) -> None:
    """Keep large weights as float16, which halves the file. They widen again at load time."""
    for weights in graph.initializer:
        values = numpy_helper.to_array(weights)
        if values.dtype == np.float32 and values.size >= SMALLEST_HALVED:
            name, stored = weights.name, f"{weights.name}.half"
            graph.node.insert(0, helper.make_node("Cast", [stored], [name], to=weights.data_type))
            weights.CopyFrom(numpy_helper.from_array(values.astype(np.float16), stored))


def write_onnx(
    module: nn.Module, example: dict[str, Tensor], free: dict[int, object], output: Path
) -> None:
    """`free` names the axes of each input that may have other lengths than in the `example`."""
    program = torch.onnx.export(
        module.eval().requires_grad_(False),
        tuple(example.values()),
        input_names=list(example),
        dynamic_shapes=(free,) * len(example),
    )
    assert program is not None
    onnxscript.optimizer.optimize(
        program.model, input_size_limit=EVERYTHING, output_size_limit=EVERYTHING
    )
    model = program.model_proto
    store_halved(model.graph)
    # The exporter notes each node's source line, with the paths of the machine that ran it.
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
    del graph.value_info[:]
    onnx.save(model, output)
