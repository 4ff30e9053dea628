"""Write the mean of the cue network's runs as the ONNX file that Rimline ships.

python -m training.export FOLDER OUTPUT
"""

import argparse
from pathlib import Path

import torch
from torch import Tensor, nn

from training.network import CueNetwork
from training.onnx_files import write_onnx
from training.recipe import SHIPPED, mean_weights


class Shipped(nn.Module):
    """8-bit RGB (height, width, 3) in, logits (3, height / 2, width / 2) out."""

    def __init__(self, network: CueNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Tensor:
        maps: Tensor = self.network(pixels.permute(2, 0, 1)[None].float())[0]
        return maps[0]


def export(weights: dict[str, Tensor], output: Path) -> None:
    network = CueNetwork(pretrained=False)
    network.load_state_dict(weights)
    sides = {axis: 32 * torch.export.Dim(f"cells{axis}", min=1, max=128) for axis in (0, 1)}
    example = {"pixels": torch.zeros(256, 320, 3, dtype=torch.uint8)}
    write_onnx(Shipped(network), example, sides, output)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    export(mean_weights(arguments.folder, SHIPPED), arguments.output)
