"""How far the cue network's outputs are from their targets."""

import torch
from torch import Tensor
from torch.nn import functional

from training.batches import BOUNDARY_SAMPLES_A_BATCH

FIGURE, OUTLINE, BOUNDARY = range(3)


def overlap_loss(logits: Tensor, target: Tensor) -> Tensor:
    """One minus the soft intersection over union, so that small objects count as much as large."""
    found = logits.sigmoid()
    both = (found * target).sum((1, 2))
    return (1 - (both + 1) / ((found + target).sum((1, 2)) - both + 1)).mean()


def dice_loss(found: Tensor, target: Tensor) -> Tensor:
    return 1 - (2 * (found * target).sum() + 1) / (found.square().sum() + target.square().sum() + 1)


def line_loss(logits: Tensor, target: Tensor) -> Tensor:
    """Cross-entropy that favours the few pixels on a line, plus a Dice term that keeps it thin."""
    entropy = functional.binary_cross_entropy_with_logits(
        logits, target, pos_weight=torch.tensor(2)
    )
    return 2 * entropy + 0.5 * dice_loss(logits.sigmoid(), target)


def map_losses(maps: Tensor, coarse: Tensor, targets: Tensor) -> Tensor:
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


def imitation_loss(imitated: Tensor, features: Tensor) -> Tensor:
    return (1 - functional.cosine_similarity(imitated, features)).mean()


def seam_loss(logits: Tensor, before: Tensor, targets: Tensor) -> Tensor:
    """Where no seam is sought, the outline map should stay as it was `before`."""
    seams, sought = targets.unbind(1)
    wanted = sought * seams + (1 - sought) * before.sigmoid()
    entropy = functional.binary_cross_entropy_with_logits(logits, wanted, 1 + 3 * seams)
    return 10 * entropy + dice_loss(logits.sigmoid() * sought, seams)


def centre_loss(ways: Tensor, targets: Tensor) -> Tensor:
    """Seams are few pixels, but every pixel of an object can say which object it is in."""
    known = targets.isfinite()
    return 2 * (ways[known] - targets[known]).abs().mean()
