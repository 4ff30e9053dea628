"""Train the snapping network on the strips from training.strips, and write it as ONNX.

python -m training.snapper FOLDER OUTPUT
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from training.onnx_files import write_onnx
from training.samples import STRIPS

WIDTH = 32
DILATIONS = (1, 2, 1)
"""They add up to `rimline.snapping.snap.REACH`."""
STEPS, BATCH, LENGTH = 15_000, 48, 48
RATE = 4e-3


class Snapper(nn.Module):
    """8-bit strips (..., length, across, channels) in, outward shifts (..., length) out."""

    def __init__(self, across: int, across_maps: int) -> None:
        super().__init__()
        self.contrasts = nn.Parameter(torch.randn(WIDTH, across, 3) / 8)
        self.colours = nn.Parameter(torch.zeros(WIDTH, 1, 3))
        self.maps = nn.Linear(4 * across_maps, WIDTH)
        self.along = nn.ModuleList(nn.Conv1d(WIDTH, WIDTH, 3, 1, d, d) for d in DILATIONS)
        self.head = nn.Conv1d(WIDTH, 1, 1)

    def forward(self, pixels: Tensor, maps: Tensor) -> Tensor:
        # Differences across a row matter far more than its mean colour, so they learn faster.
        weights = (self.contrasts - self.contrasts.mean(1, keepdim=True) + self.colours / 32) / 32
        x = functional.linear(pixels.flatten(-2).float() - 128, weights.flatten(1))
        x = (x + self.maps(maps.flatten(-2).float() / 128 - 1)).relu().transpose(-1, -2)
        for layer in self.along:
            x = x + layer(x).relu()
        shifts: Tensor = self.head(x)[..., 0, :]
        return shifts


def train(strips: dict[str, Tensor]) -> Snapper:
    network = Snapper(strips["pixels"].shape[1], strips["maps"].shape[1])
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
    for step in range(STEPS):
        optimizer.param_groups[0]["lr"] = RATE * min((step + 1) / 100, 1 - step / STEPS)
        starts = torch.randint(LENGTH, len(strips["shifts"]) - LENGTH, (BATCH, 1))
        rows = starts + torch.arange(LENGTH) * (1 if step % 2 else -1)
        pixels, maps, shifts, weights = (
            strips[name][rows] for name in ("pixels", "maps", "shifts", "weights")
        )
        mean = pixels.float().mean(2, keepdim=True)
        pixels = mean + (pixels - mean) * torch.empty(BATCH, 1, 1, 1).log_normal_(0, 0.35)
        gains = torch.empty(BATCH, 1, 1, 3).uniform_(0.8, 1.15)
        grain = torch.randn(*pixels.shape[:3], 1) * 5 * torch.rand(BATCH, 1, 1, 1)
        misses = functional.smooth_l1_loss(
            network(pixels * gains + grain, maps), shifts.nan_to_num(), reduction="none", beta=0.3
        )
        (misses * weights * shifts.isfinite()).mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    strips = {k: torch.from_numpy(v) for k, v in np.load(arguments.folder / STRIPS).items()}
    example = {name: strips[name][:LENGTH] for name in ("pixels", "maps")}
    write_onnx(train(strips), example, {0: torch.export.Dim("length")}, arguments.output)
