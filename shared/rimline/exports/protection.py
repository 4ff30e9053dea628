"""Which existing files an output may replace."""

import os
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path

from rimline.errors import RimlineError
from rimline.exports.signature import is_own
from rimline.photos.source import is_image
from rimline.photos.sources import OUTPUT_MARK

TEXT_BYTES = 128
"""A binary file has a NUL this early."""

Replaceable = Callable[[Path], bool]


def check_replaceable(file: Path, inputs: "Inputs", replaceable: Replaceable) -> None:
    if not file.is_file():
        return
    if inputs.holds(file):
        raise RimlineError(f"{file} is one of the inputs; choose another output")
    if not os.access(file, os.W_OK):  # A rename would not ask.
        raise RimlineError(f"{file} is read-only; choose another output")
    # A stored batch does not know where its photos came from, and a.png's mask is a.png.
    if file.stat().st_size and not replaceable(file):
        raise RimlineError(
            f"{file} would be replaced, and Rimline did not write it; choose another output"
        )


def is_text_or_export(path: Path) -> bool:
    """A text file that the user names as the one output is replaced, whatever it holds."""
    with path.open("rb") as file:
        start = file.read(TEXT_BYTES)
    binary = is_image(path.name, start) or path.suffix.lower() == ".zip" or b"\0" in start
    return not binary or is_export(path)


def is_export(path: Path) -> bool:
    """Whether it is one image's file as Rimline wrote it, or a zip of nothing else."""
    if path.suffix.lower() != ".zip":
        with path.open("rb") as file:
            return is_own(path.name, file)
    try:
        with zipfile.ZipFile(path) as archive:
            return all(is_own(name, archive.open(name)) for name in archive.namelist())
    except Exception:  # Each compression method has errors of its own.
        return False


class Inputs:
    """The files and folders that a command reads."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = {path.resolve() for path in paths}

    def covers(self, path: Path) -> bool:
        """Whether a walk of the inputs would come to this place."""
        for place in (resolved := path.resolve(), *resolved.parents):
            if place in self._paths:
                return True
            if (place / OUTPUT_MARK).exists():
                break
        return False

    def holds(self, file: Path) -> bool:
        listed = self.covers(file) or self.covers(file.parent)  # They differ for a link.
        return file.resolve() in self._paths or (is_image(file.name) and listed)
