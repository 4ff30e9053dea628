"""The training runs whose mean is the shipped cue network.

Runs that share a start end close enough for their weights to be averaged. The mean of `masks` and
`teacher` is clearly better than either on BSDS photos, though not on held-out DUTS-TR pictures.
"""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

WARM_UP = 200


class Run(NamedTuple):
    start: tuple[str, ...]
    """The runs from whose mean this one starts. With none, it starts from ImageNet's weights."""
    steady: list[int]
    falling: list[int]
    """Each step's picture size, at a steady learning rate and then while it falls to nothing."""
    backbone_rate: float
    decoder_rate: float
    imitation: float = 4
    """The weight on matching the teacher's features."""
    varied: bool = False
    """Whether there are more small objects, close views and the looks of other cameras."""
    bsds_half: int | None = None
    """The half of `bsds_objects` that is learned from. The other half can check the run."""

    def steps(self) -> Iterator[tuple[int, float]]:
        """Each step's picture size and share of the learning rates."""
        for place, size in enumerate(self.steady + self.falling):
            fallen = max(place - len(self.steady), 0) / max(len(self.falling), 1)
            decay = 0.01 + 0.99 * math.cos(math.pi / 2 * fallen) ** 2
            yield size, min((place + 1) / WARM_UP, decay)


# Small pictures teach what is salient at half the cost.
_VARIED = Run(("masks", "teacher"), [192] * 2000, [], 2.5e-4, 7e-4, imitation=3, varied=True)
_LAST = _VARIED._replace(start=("varied-1", "varied-2"), falling=[192, 256] * 1250)
RUNS = {
    "masks": Run((), [], [192] * 6000 + [256] * 5500 + [224, 256] * 1750, 4e-4, 2e-3, imitation=0),
    "teacher": Run(("masks",), [160, 192] * 4000, [192, 256, 224, 256] * 1250, 5e-4, 1.2e-3),
    "varied-1": _VARIED,
    "varied-2": _VARIED,
    "last-1": _LAST._replace(bsds_half=0),
    "last-2": _LAST._replace(bsds_half=1),
}
SHIPPED = ("masks", "teacher", "last-1", "last-2")


def checkpoint(folder: Path, name: str) -> Path:
    return folder / f"{name}.pt"


def mean_weights(folder: Path, names: Sequence[str]) -> dict[str, Tensor]:
    """The imitation layers are the last run's, since the first never trains them."""
    states = [torch.load(checkpoint(folder, name))["network"] for name in names]
    return {
        key: torch.stack([state[key] for state in states]).mean(0)
        if last.is_floating_point() and not key.startswith("imitation")
        else last
        for key, last in states[-1].items()
    }
