import signal
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pytest

from rimline_services.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def rimline(capfd):
    """Run a command line in this process."""
    handler = signal.getsignal(signal.SIGTERM)

    def run(line):
        return Outcome(main(line.split()), *capfd.readouterr())

    yield run
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture(autouse=True)
def _workspace(tmp_path, monkeypatch):
    """A working folder with three drawn photos in images/ and their masks in masks/."""
    monkeypatch.chdir(tmp_path)
    for index, name in enumerate(["a", "b", "sub/a"]):
        mask = np.zeros((120, 160), np.uint8)
        cv2.ellipse(mask, (70 + 10 * index, 60), (45, 30), 40 * index, 0, 360, 255, -1)
        photo = np.where(mask[..., None], (30, 60, 220), (200, 190, 170)).astype(np.uint8)
        for path, pixels in ((f"images/{name}.jpg", photo), (f"masks/{name}.png", mask)):
            Path(path).parent.mkdir(exist_ok=True)
            cv2.imwrite(path, pixels)
