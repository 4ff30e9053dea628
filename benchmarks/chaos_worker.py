"""A worker that one particular image kills, as a crash in a decoder or a lack of memory would."""

import os
import signal
import sys

from rimline import pipeline
from rimline.options import Options
from rimline.photos import Photo
from rimline_services.cli import main

POISON = b"This file kills the process that reads it."

_load = pipeline.load


def load_or_die(image: bytes, options: Options) -> Photo:
    if image == POISON:
        os.kill(os.getpid(), signal.SIGKILL)
    return _load(image, options)


if __name__ == "__main__":
    vars(pipeline).update(load=load_or_die)
    sys.exit(main())
