"""Which existing files an output may replace."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

from rimline.errors import RimlineError
from rimline.exports.signature import is_own
from rimline.photos.source import is_image
from rimline.photos.sources import OUTPUT_MARK


def check_replaceable(file: Path, inputs: "Inputs", *, named: bool) -> None:
    """A text file that the user `named` as the output is replaced, whatever it holds."""
    if inputs.holds(file):
        raise RimlineError(f"{file} is one of the inputs; choose another output")
    # A stored batch does not know where its photos came from, and a.png's mask is a.png.
    guarded = not named or is_image(file.name) or file.suffix.lower() == ".zip"
    if guarded and file.is_file() and file.stat().st_size and not _is_own(file):
        raise RimlineError(
            f"{file} would be replaced, and Rimline did not write it; choose another output"
        )


def _is_own(path: Path) -> bool:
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
        if not file.is_file():
            return False
        listed = self.covers(file) or self.covers(file.parent)  # They differ for a link.
        return file.resolve() in self._paths or (is_image(file.name) and listed)
