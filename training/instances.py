"""Number the separate objects inside each DUTS-TR mask, with DETR's boxes and SAM's outlines.

python -m training.instances DATA FOLDER

The masks merge objects that touch. A picture is numbered only where the models account for nearly
all of its mask, which they do for about two in three. The command resumes if it is stopped.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from transformers import DetrForObjectDetection, Sam2Config, Sam2Model

from training.network import BFLOAT16, DEVIATION, MEAN
from training.samples import DUTS, INSTANCES, Array, filled_mask, read

DETECTOR, OUTLINER = "facebook/detr-resnet-50", "facebook/sam2.1-hiera-tiny"
DETECTOR_SIDES, OUTLINER_SIDE = (384, 288), 512
PRECISION = torch.bfloat16 if BFLOAT16 else torch.float32
SURE = 0.85
LEAST_SHARE = 0.12
"""Of the mask. What the models find below it is more often a head or a wing than an object."""


def normalized(image: Array, size: tuple[int, int]) -> Tensor:
    values = cv2.resize(image, size, interpolation=cv2.INTER_CUBIC) - np.array(MEAN, np.float32)
    return torch.from_numpy(values / np.array(DEVIATION, np.float32))[None].permute(0, 3, 1, 2)


def detected(detector: DetrForObjectDetection, image: Array) -> Array:
    """The left, top, right and bottom of each thing of any class, surest first."""
    height, width = image.shape[:2]
    size = DETECTOR_SIDES if width > height else DETECTOR_SIDES[::-1]
    found = detector(pixel_values=normalized(image, size).to(PRECISION))
    chances, order = found.logits[0].float().softmax(-1)[:, :-1].sum(1).sort(descending=True)
    centres, spans = found.pred_boxes[0, order[chances >= SURE]].float().split(2, 1)
    corners = torch.cat([centres - spans / 2, centres + spans / 2], 1)
    return np.asarray(corners * torch.tensor([width, height] * 2))


def cut(mask: Array, box: Array) -> Array:
    left, top, right, bottom = box.round().astype(int).clip(0)
    return mask[top:bottom, left:right]


def area(box: Array) -> float:
    return float((box[2:] - box[:2]).clip(0).prod())


def salient(boxes: Array, mask: Array) -> list[Array]:
    """The boxes that fit closely round a good part of the mask, without repeats."""
    kept: list[Array] = []
    for box in boxes:
        part, whole = cut(mask, box), area(box.round().clip(0))
        if part.sum() < max(LEAST_SHARE * mask.sum(), 0.25 * whole):
            continue
        _, _, width, height = cv2.boundingRect(part.astype(np.uint8))
        shared = [area(np.r_[np.maximum(box, k)[:2], np.minimum(box, k)[2:]]) for k in kept]
        new = all(s < 0.7 * (area(box) + area(k) - s) for s, k in zip(shared, kept, strict=True))
        if new and width * height >= 0.75 * whole:
            kept.append(box)
    return kept


def load_outliner() -> Sam2Model:
    """At half its usual size, which is five times as fast and still larger than the pictures."""
    config = Sam2Config.from_pretrained(OUTLINER)
    config.prompt_encoder_config.image_size = OUTLINER_SIDE
    config.vision_config.backbone_feature_sizes = [[OUTLINER_SIDE // k] * 2 for k in (4, 8, 16)]
    return Sam2Model.from_pretrained(OUTLINER, config=config)


def outlined(outliner: Sam2Model, image: Array, boxes: list[Array]) -> Array:
    """The logits of each box's object, at the picture's size."""
    size, square = image.shape[1::-1], normalized(image, (OUTLINER_SIDE, OUTLINER_SIDE))
    prompts = torch.from_numpy(np.stack(boxes)) * OUTLINER_SIDE / torch.tensor(size * 2)
    with torch.autocast("cpu", torch.bfloat16, enabled=BFLOAT16):
        found = outliner(pixel_values=square, input_boxes=prompts[None], multimask_output=False)
    return np.stack([cv2.resize(m.float().numpy(), size) for m in found.pred_masks[0, :, 0]])


def divided(mask: Array, logits: Array) -> Array | None:
    """Each pixel of the mask goes to its likeliest object, unless they leave too much of it."""
    kept, taken = [], np.zeros_like(mask)
    for plane in sorted(logits, key=lambda plane: (plane > 0).sum()):
        own = (plane > 0) & mask
        new = (own & ~taken).sum() > max(LEAST_SHARE / 2 * mask.sum(), 0.7 * own.sum())
        if new and own.sum() > 0.75 * (plane > 0).sum():
            kept.append(cv2.GaussianBlur(plane, (0, 0), 1.5))
            taken |= own
    if len(kept) < 2 or taken.sum() <= 0.8 * mask.sum():
        return None
    numbers: Array = (np.argmax(kept, axis=0) + 1) * mask
    return numbers if np.bincount(numbers[mask])[1:].min() >= LEAST_SHARE * mask.sum() else None


def numbered(file: Path, detector: DetrForObjectDetection, outliner: Sam2Model) -> Array | None:
    image, mask = read(file, cv2.IMREAD_COLOR_RGB), filled_mask(file) > 0
    boxes = salient(detected(detector, image), mask)
    if len(boxes) > 1:
        return divided(mask, outlined(outliner, image, boxes))
    return mask if boxes and cut(mask, boxes[0]).sum() > 0.93 * mask.sum() else None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds objects/ and bsds/")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    torch.set_grad_enabled(False)
    models = DetrForObjectDetection.from_pretrained(DETECTOR, dtype=PRECISION), load_outliner()
    (folder := arguments.folder / INSTANCES).mkdir(parents=True, exist_ok=True)
    done = max((file.stem for file in folder.iterdir()), default="")
    for file in sorted((arguments.data / DUTS / "images").iterdir(), key=lambda file: file.stem):
        if file.stem >= done and (found := numbered(file, *models)) is not None:
            cv2.imwrite(str(folder / f"{file.stem}.png"), found.astype(np.uint8))
