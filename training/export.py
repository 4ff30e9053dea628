"""Write a checkpoint as the ONNX file that Rimline ships.

python -m training.export CHECKPOINT OUTPUT
"""

import argparse
from pathlib import Path

import numpy as np
import onnx
import onnxscript.optimizer
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from training.network import CueNetwork

SMALLEST_HALVED = 1024
EVERYTHING = 1 << 24


class Shipped(nn.Module):
    """8-bit RGB (height, width, 3) in, logits (3, height / 2, width / 2) out."""

    def __init__(self, network: CueNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Tensor:
        maps: Tensor = self.network(pixels.permute(2, 0, 1)[None].float())[0]
        return maps[0]


def store_halved(graph: onnx.GraphProto) -> None:
    """Keep large weights as float16, which halves the file. They widen again at load time."""
    for weights in graph.initializer:
        values = numpy_helper.to_array(weights)
        if values.dtype == np.float32 and values.size >= SMALLEST_HALVED:
            name, stored = weights.name, f"{weights.name}.half"
            graph.node.insert(0, helper.make_node("Cast", [stored], [name], to=weights.data_type))
            weights.CopyFrom(numpy_helper.from_array(values.astype(np.float16), stored))


def export(checkpoint: Path, output: Path) -> None:
    network = CueNetwork(pretrained=False)
    network.load_state_dict(torch.load(checkpoint)["network"])
    sides = {axis: 32 * torch.export.Dim(f"cells{axis}", min=1, max=128) for axis in (0, 1)}
    program = torch.onnx.export(
        Shipped(network).eval().requires_grad_(False),
        (torch.zeros(256, 320, 3, dtype=torch.uint8),),
        input_names=["pixels"],
        output_names=["logits"],
        dynamic_shapes=(sides,),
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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    export(arguments.checkpoint, arguments.output)
