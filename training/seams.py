"""Train the branch that draws the outline between objects that touch, on the finished network.

python -m training.seams DATA FOLDER

The object masks merge such objects, and so teach the network to leave that outline out. The branch
changes the outline map only inside the figure, and the other two maps not at all.
"""

import argparse
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.losses import FIGURE, OUTLINE, centre_loss, seam_loss
from training.network import BFLOAT16, Attention, CueNetwork, Merge, unit
from training.recipe import SHIPPED, checkpoint, mean_weights
from training.seam_batches import SeamBatches
from training.train import BATCH, prepare_process, tensors

NAME = "seams"
STEPS, RATE = 2000, 3e-3
SIZES = (192, 224, 256)


class SeamBranch(nn.Module):
    """A second, thinner decoder, which reads the backbone and the first."""

    def __init__(self) -> None:
        super().__init__()
        self.drop = nn.Dropout2d(0.1)
        self.context = nn.Sequential(unit(160 + 128, 64, 1), Attention(64))
        self.coarse = Merge(64, 112, 48, 2)
        self.middle, self.fine = Merge(48, 40 + 48, 16, 1), Merge(16, 24 + 32, 16, 0)
        self.head, self.centre_head = nn.Conv2d(16, 1, 1), nn.Conv2d(48, 2, 1)
        self.blend = nn.Parameter(torch.tensor([0, -0.5, 0.5]).view(3, 1, 1))

    def forward(
        self, skips: list[Tensor], levels: list[Tensor], maps: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The new outline map, then for the loss alone the way to each object's centre."""

        def both(level: int) -> Tensor:
            return torch.cat([skips[level], levels[level]], 1)

        coarse = self.coarse(self.context(self.drop(both(0))), self.drop(skips[1]))
        seams = self.head(self.fine(self.middle(coarse, both(2)), both(3)))
        change = functional.interpolate(seams, scale_factor=2.0, mode="bilinear")[:, 0]
        change = change + (maps * self.blend).sum(1)
        return maps[:, OUTLINE] + (maps[:, FIGURE] - 1).sigmoid() * change, self.centre_head(coarse)


def finished_network(folder: Path) -> CueNetwork:
    network = CueNetwork(pretrained=False)
    network.load_state_dict(mean_weights(folder, SHIPPED))
    network.eval().requires_grad_(False)
    return network


def train(data: Path, folder: Path) -> None:
    prepare_process(seed=0)
    network = finished_network(folder).to(memory_format=torch.channels_last)
    branch, batches = SeamBranch().to(memory_format=torch.channels_last), SeamBatches(data, folder)
    optimizer = torch.optim.AdamW(
        branch.parameters(), weight_decay=0.05, betas=(0.9, 0.99), fused=True
    )
    for step in range(STEPS):
        optimizer.param_groups[0]["lr"] = RATE * min((step + 1) / 100, 1 - step / STEPS)
        images, targets, centres = tensors(batches.draw(step, BATCH, SIZES[step % len(SIZES)]))
        with torch.autocast("cpu", torch.bfloat16, enabled=BFLOAT16):
            skips, levels = network.features(images)
            maps = network.head(levels[-1]).float()
            outline, ways = branch(skips, levels, maps)
        loss = seam_loss(outline, maps[:, OUTLINE], targets) + centre_loss(ways.float(), centres)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(branch.parameters(), 3.0)
        optimizer.step()
        optimizer.zero_grad()
    torch.save(branch.state_dict(), checkpoint(folder, NAME))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds objects/ and bsds/")
    parser.add_argument("folder", type=Path, help="with the runs and training.instances' output")
    arguments = parser.parse_args()
    train(arguments.data, arguments.folder)
