"""Make one training run of the cue network on one CPU core, resuming it if it was cut short.

python -m training.train DATA FOLDER RUN
"""

import argparse
import time
import zlib
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import cv2
import torch

from training.batches import Batches
from training.losses import imitation_loss, map_losses
from training.network import BFLOAT16, CueNetwork
from training.recipe import RUNS, Run, checkpoint, mean_weights
from training.samples import FEATURES, Array

BATCH = 16
SAVE_EVERY = 250


def prepare_process(seed: int) -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)


def tensors(batch: Iterable[Array]) -> list[torch.Tensor]:
    return [torch.from_numpy(pictures).permute(0, 3, 1, 2).float() for pictures in batch]


def make_optimizer(network: CueNetwork, run: Run) -> torch.optim.AdamW:
    backbone = set(network.stages.parameters())
    trained = [p for p in network.parameters() if p.requires_grad]
    groups = [
        {"params": [p for p in trained if p in backbone], "peak": run.backbone_rate},
        {"params": [p for p in trained if p not in backbone], "peak": run.decoder_rate},
    ]
    return torch.optim.AdamW(groups, weight_decay=0.03, betas=(0.9, 0.99), fused=True)


def train(data: Path, folder: Path, name: str) -> None:
    run, file, seed = RUNS[name], checkpoint(folder, name), zlib.crc32(name.encode())
    prepare_process(seed)
    network = CueNetwork().to(memory_format=torch.channels_last)
    optimizer, first = make_optimizer(network, run), 0
    if file.exists():
        saved = torch.load(file)
        network.load_state_dict(saved["network"])
        optimizer.load_state_dict(saved["optimizer"])
        first = saved["step"]
    elif run.start:
        network.load_state_dict(mean_weights(folder, run.start))
    batches = Batches(data, folder / FEATURES, run, seed)
    total, began = torch.zeros(5), time.monotonic()
    for step, (size, share) in islice(enumerate(run.steps(), 1), first, None):
        for group in optimizer.param_groups:
            group["lr"] = group["peak"] * share
        images, targets, taught = tensors(batches.draw(step, BATCH, size))
        with torch.autocast("cpu", torch.bfloat16, enabled=BFLOAT16):
            maps, coarse, imitated = (output.float() for output in network(images))
        terms = map_losses(maps.contiguous(), coarse, targets.contiguous() / 255)
        terms = torch.cat([terms, run.imitation * imitation_loss(imitated, taught)[None]])
        terms.sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 3.0)
        optimizer.step()
        optimizer.zero_grad()
        total += terms.detach()
        if step % SAVE_EVERY == 0:
            state = {"network": network.state_dict(), "optimizer": optimizer.state_dict()}
            torch.save({**state, "step": step}, draft := file.with_suffix(".part"))
            draft.replace(file)
            means = " ".join(f"{term:.3f}" for term in total / SAVE_EVERY)
            print(
                f"{name} {step}: {means} at {(time.monotonic() - began) / 60:.1f} min", flush=True
            )
            total.zero_()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds objects/ and bsds/")
    parser.add_argument("folder", type=Path, help="for the checkpoints; training.teacher's too")
    parser.add_argument("run", choices=RUNS)
    arguments = parser.parse_args()
    train(arguments.data, arguments.folder, arguments.run)
