"""Write the cue network and its seam branch as the ONNX file that Rimline ships.

python -m training.export FOLDER OUTPUT
"""

import argparse
from pathlib import Path

import torch
from torch import Tensor, nn

from training import seams
from training.onnx_files import write_onnx
from training.recipe import checkpoint


class Shipped(nn.Module):
    """8-bit RGB (height, width, 3) in, logits (3, height / 2, width / 2) out."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.network, self.branch = seams.finished_network(folder), seams.SeamBranch()
        self.branch.load_state_dict(torch.load(checkpoint(folder, seams.NAME)))

    def forward(self, pixels: Tensor) -> Tensor:
        skips, levels = self.network.features(pixels.permute(2, 0, 1)[None].float())
        maps = self.network.head(levels[-1])
        figure, _, boundary = maps[0]
        return torch.stack([figure, self.branch(skips, levels, maps)[0][0], boundary])


def export(folder: Path, output: Path) -> None:
    sides = {axis: 32 * torch.export.Dim(f"cells{axis}", min=1, max=128) for axis in (0, 1)}
    example = {"pixels": torch.zeros(256, 320, 3, dtype=torch.uint8)}
    write_onnx(Shipped(folder), example, sides, output)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    export(arguments.folder, arguments.output)
