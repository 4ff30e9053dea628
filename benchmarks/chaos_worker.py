"""A worker that one image kills, as a crash in a decoder would, and that another hangs."""

import os
import signal
import sys
import time

from rimline import pipeline
from rimline.options import Options
from rimline.photos import Photo
from rimline_services.cli import main

POISON = b"This file kills the process that reads it."
ENDLESS = b"This file is never read to its end."

_load = pipeline.load


def load_or_die(image: bytes, options: Options) -> Photo:
    if image == POISON:
        os.kill(os.getpid(), signal.SIGKILL)
    while image == ENDLESS:
        time.sleep(1)
    return _load(image, options)


if __name__ == "__main__":
    vars(pipeline).update(load=load_or_die)
    sys.exit(main())
