"""The cue network: an ImageNet backbone under a thin top-down decoder.

It maps RGB values from 0 to 255, shaped (batch, 3, height, width) with both sides a multiple of
32, to three maps of logits at half that size: figure, object outline and general boundary.
"""

from typing import cast

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

BACKBONE = "mobilenetv3_large_100.ra_in1k"
MEAN = (123.675, 116.28, 103.53)
DEVIATION = (58.395, 57.12, 57.375)
# The backbone's stages that end at strides 2, 4, 8, 16 and 32, with their channels.
TAPS = {0: 16, 1: 24, 2: 40, 4: 112, 5: 160}
# Stages before this one keep their ImageNet weights. They hold few weights, but their
# large activations would take much of each training step.
FIRST_TRAINED_STAGE = 2
TEACHER_WIDTH = 128
BFLOAT16 = torch.cpu.get_capabilities().get("avx512_bf16", False)
"""A processor that has to emulate it is far faster in float32."""


class FoldedConv(nn.Module):
    """A convolution with its batch norm's frozen statistics folded into the weights.

    Scaling the weights is far cheaper on a CPU than normalizing the activations.
    """

    def __init__(self, conv: nn.Conv2d, norm: nn.BatchNorm2d) -> None:
        super().__init__()
        self.conv, self.gain, self.shift = conv, norm.weight, norm.bias
        self.mean = nn.Buffer(cast("Tensor", norm.running_mean))
        self.scale = nn.Buffer((cast("Tensor", norm.running_var) + norm.eps).rsqrt())
        # Depthwise kernels stay as they are: they hold few weights, and their gradient is slow.
        self.requires_grad_(conv.groups == 1)

    def forward(self, x: Tensor) -> Tensor:
        factor, conv = self.gain * self.scale, self.conv
        weight, bias = conv.weight * factor[:, None, None, None], self.shift - self.mean * factor
        return functional.conv2d(x, weight, bias, conv.stride, conv.padding, 1, conv.groups)


def fold_norms(module: nn.Module) -> None:
    """Fold each batch norm into the convolution before it, leaving its activation in place."""
    previous = ""
    for name, child in list(module.named_children()):
        if isinstance(child, nn.BatchNorm2d):
            setattr(module, previous, FoldedConv(getattr(module, previous), child))
            setattr(module, name, getattr(child, "act", nn.Identity()))
        else:
            fold_norms(child)
        previous = name


def unit(inputs: int, outputs: int, size: int = 3) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Attention(nn.Module):
    """Self-attention over a coarse map: what is salient depends on the whole picture."""

    HEADS = 4

    def __init__(self, width: int) -> None:
        super().__init__()
        self.position = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.norm, self.qkv = nn.LayerNorm(width), nn.Linear(width, 3 * width)
        self.merge = nn.Linear(width, width)
        self.mix = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.position(x)
        batch, width, rows, columns = x.shape
        tokens = x.flatten(2).transpose(1, 2)
        split = self.qkv(self.norm(tokens)).reshape(batch, -1, 3, self.HEADS, width // self.HEADS)
        query, key, value = split.permute(2, 0, 3, 1, 4).unbind(0)
        weights = (query @ key.transpose(2, 3) * (width // self.HEADS) ** -0.5).softmax(-1)
        tokens = tokens + self.merge((weights @ value).transpose(1, 2).flatten(2))
        tokens = tokens + self.mix(tokens)
        return tokens.transpose(1, 2).reshape(batch, width, rows, columns)


class Merge(nn.Module):
    """Double a coarse map's size and refine it with the backbone's map of that size."""

    def __init__(self, coarse: int, skip: int, width: int, depth: int) -> None:
        super().__init__()
        self.reduce, self.lateral = nn.Conv2d(coarse, width, 1), nn.Conv2d(skip, width, 1)
        self.refine = nn.Sequential(*(unit(width, width) for _ in range(depth)))

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        up = functional.interpolate(self.reduce(coarse), scale_factor=2.0, mode="bilinear")
        return cast("Tensor", up + self.refine((up + self.lateral(skip)).relu()))


class CueNetwork(nn.Module):
    def __init__(self, *, pretrained: bool = True) -> None:
        super().__init__()
        backbone = timm.create_model(BACKBONE, pretrained=pretrained, features_only=True)
        fold_norms(backbone)
        self.stem = nn.Sequential(backbone.conv_stem, backbone.bn1, backbone.act1)
        self.stages = cast("nn.Sequential", backbone.blocks)[: max(TAPS) + 1]
        self.stem.requires_grad_(False)
        self.stages[:FIRST_TRAINED_STAGE].requires_grad_(False)
        self.mean = nn.Buffer(torch.tensor(MEAN).view(3, 1, 1))
        self.deviation = nn.Buffer(torch.tensor(DEVIATION).view(3, 1, 1))
        self.context = nn.Sequential(unit(160, 128, 1), Attention(128), Attention(128))
        self.merges = nn.ModuleList(
            [
                Merge(128, 112, 64, 2),
                Merge(64, 40, 48, 2),
                Merge(48, 24, 32, 1),
                Merge(32, 16, 16, 1),
            ]
        )
        self.head = nn.Conv2d(16, 3, 1)
        self.coarse_head = nn.Conv2d(64, 1, 1)
        self.imitation = Merge(128, 112, 192, 0)
        self.imitation_head = nn.Conv2d(192, TEACHER_WIDTH, 1)

    def features(self, image: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """The backbone's and the decoder's, at strides from 32 down to 2."""
        x = self.stem((image - self.mean) / self.deviation)
        skips: list[Tensor] = []
        for index, stage in enumerate(self.stages):
            x = stage(x)
            if index in TAPS:
                skips.insert(0, x)
        levels = [self.context(skips[0])]
        for merge, skip in zip(self.merges, skips[1:], strict=True):
            levels.append(merge(levels[-1], skip))
        return skips, levels

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The three maps, then for the loss alone a figure map and features at stride 16."""
        skips, levels = self.features(image)
        imitated = self.imitation_head(self.imitation(levels[0], skips[1]))
        return self.head(levels[-1]), self.coarse_head(levels[1]), imitated
