"""Train the cue network on one CPU core, resuming from the checkpoint if there is one.

python -m training.train DATA CHECKPOINT
"""

import argparse
import math
import time
from pathlib import Path

import cv2
import torch
from torch import Tensor
from torch.nn import functional

from training.network import CueNetwork
from training.samples import BOUNDARY, BOUNDARY_SAMPLES_A_BATCH, FIGURE, OUTLINE, Batches

SEED = 2006
BATCH = 16
# Steps at each picture size. Small pictures teach what is salient at half the cost.
SCHEDULE = [192] * 6000 + [256] * 5500 + [224, 256] * 1750
WARM_UP = 200
BACKBONE_RATE, DECODER_RATE = 4e-4, 2e-3
SAVE_EVERY = 250
BFLOAT16 = torch.cpu.get_capabilities().get("avx512_bf16", False)
"""A processor that has to emulate it is far faster in float32."""


def overlap_loss(logits: Tensor, target: Tensor) -> Tensor:
    """One minus the soft intersection over union, so that small objects count as much as large."""
    found = logits.sigmoid()
    both = (found * target).sum((1, 2))
    return (1 - (both + 1) / ((found + target).sum((1, 2)) - both + 1)).mean()


def line_loss(logits: Tensor, target: Tensor) -> Tensor:
    """Cross-entropy that favours the few pixels on a line, plus a Dice term that keeps it thin."""
    entropy = functional.binary_cross_entropy_with_logits(
        logits, target, pos_weight=torch.tensor(2)
    )
    found = logits.sigmoid()
    dice = (2 * (found * target).sum() + 1) / (found.square().sum() + target.square().sum() + 1)
    return 2 * entropy + 0.5 * (1 - dice)


def losses(maps: Tensor, coarse: Tensor, targets: Tensor) -> Tensor:
    """The figure, coarse figure, outline and boundary terms."""
    split = len(maps) - BOUNDARY_SAMPLES_A_BATCH
    figure, truth = maps[:split, FIGURE], targets[:split, FIGURE]
    coarse_truth = functional.avg_pool2d(truth, 8)
    nearby = functional.interpolate(coarse_truth[:, None], scale_factor=8.0, mode="bilinear")[:, 0]
    near_outline = 1 + 4 * (nearby - truth).abs()
    entropy = functional.binary_cross_entropy_with_logits
    return torch.stack(
        [
            entropy(figure, truth, near_outline) + overlap_loss(figure, truth),
            0.5 * entropy(coarse[:split, 0], coarse_truth),
            0.7 * line_loss(maps[:split, OUTLINE], targets[:split, OUTLINE]),
            0.7 * line_loss(maps[split:, BOUNDARY], targets[split:, BOUNDARY]),
        ]
    )


def make_optimizer(network: CueNetwork) -> torch.optim.AdamW:
    backbone = set(network.stages.parameters())
    trained = [p for p in network.parameters() if p.requires_grad]
    groups = [
        {"params": [p for p in trained if p in backbone], "peak": BACKBONE_RATE},
        {"params": [p for p in trained if p not in backbone], "peak": DECODER_RATE},
    ]
    return torch.optim.AdamW(groups, weight_decay=0.03, betas=(0.9, 0.99), fused=True)


def train(data: Path, checkpoint: Path) -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(SEED)
    network = CueNetwork().to(memory_format=torch.channels_last)
    optimizer, first = make_optimizer(network), 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        network.load_state_dict(saved["network"])
        optimizer.load_state_dict(saved["optimizer"])
        first = saved["step"]
    batches, total, began = Batches(data, SEED), torch.zeros(4), time.monotonic()
    for step, size in enumerate(SCHEDULE[first:], first + 1):
        decay = (1 + math.cos(math.pi * step / len(SCHEDULE))) / 2
        for group in optimizer.param_groups:
            group["lr"] = group["peak"] * min(step / WARM_UP, 0.01 + 0.99 * decay)
        images, targets = (
            torch.from_numpy(a).permute(0, 3, 1, 2).float() for a in batches.draw(step, BATCH, size)
        )
        with torch.autocast("cpu", torch.bfloat16, enabled=BFLOAT16):
            maps, coarse = network(images)
        terms = losses(maps.float().contiguous(), coarse.float(), targets.contiguous() / 255)
        terms.sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 3.0)
        optimizer.step()
        optimizer.zero_grad()
        total += terms.detach()
        if step % SAVE_EVERY == 0:
            state = {"network": network.state_dict(), "optimizer": optimizer.state_dict()}
            torch.save({**state, "step": step}, draft := checkpoint.with_suffix(".part"))
            draft.replace(checkpoint)
            means = " ".join(f"{term:.3f}" for term in total / SAVE_EVERY)
            print(f"step {step}: {means} at {(time.monotonic() - began) / 60:.1f} min", flush=True)
            total.zero_()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds objects/ and bsds/")
    parser.add_argument("checkpoint", type=Path)
    arguments = parser.parse_args()
    train(arguments.data, arguments.checkpoint)
