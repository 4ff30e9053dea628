"""Describe each patch of each training picture with DINOv2, for the cue network to imitate.

python -m training.teacher DATA FOLDER

Ten thousand masks are few enough to memorize. Having to say what every patch shows, background
included, makes the network keep features that carry over to other photos.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from torch import Tensor

from training.network import DEVIATION, MEAN, TEACHER_WIDTH
from training.samples import FEATURES, read, training_files

TEACHER = "vit_small_patch14_dinov2.lvd142m"
SIDE, PATCHES = 196, 14
BATCH = 8


def patch_tokens(files: list[Path]) -> Tensor:
    """(pictures, patches, channels), each picture squeezed into a square."""
    teacher = timm.create_model(TEACHER, pretrained=True, img_size=SIDE)
    teacher.eval().requires_grad_(False)
    tokens = torch.empty(len(files), PATCHES**2, teacher.num_features, dtype=torch.float16)
    for first in range(0, len(files), BATCH):
        photos = (read(file, cv2.IMREAD_COLOR_RGB) for file in files[first : first + BATCH])
        squares = np.stack(
            [cv2.resize(p, (SIDE, SIDE), None, 0, 0, cv2.INTER_AREA) for p in photos]
        )
        inputs = torch.from_numpy((squares - MEAN) / DEVIATION).permute(0, 3, 1, 2).float()
        tokens[first : first + BATCH] = teacher.forward_features(inputs)[:, -(PATCHES**2) :]
        if first % (125 * BATCH) == 0:
            print(f"picture {first} of {len(files)}", flush=True)
    return tokens


def principal_components(tokens: Tensor) -> Tensor:
    """(pictures, PATCHES, PATCHES, TEACHER_WIDTH).

    Each position's mean is removed, since a crop or a mirror would not keep what it encodes.
    """
    sample = tokens[::8].float()
    mean = sample.mean(0)
    rows = (sample - mean).flatten(0, 1)
    axes = torch.linalg.eigh(rows.T @ rows).eigenvectors[:, -TEACHER_WIDTH:]
    reduced = torch.cat([((part.float() - mean) @ axes).half() for part in tokens.split(256)])
    return reduced.unflatten(1, (PATCHES, PATCHES))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds objects/ and bsds/")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    features = principal_components(patch_tokens(training_files(arguments.data)))
    np.save(arguments.folder / FEATURES, features.numpy())
