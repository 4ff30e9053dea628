"""Writing exports to disk: whole or not at all, and never over an input."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rimline.contour import Result
from rimline.errors import RimlineError
from rimline.exports.formats import BY_SUFFIX, Export
from rimline.exports.signature import is_signed
from rimline.exports.streams import Files, Photos, files, stream, zipped
from rimline.photos.source import is_image
from rimline.photos.sources import OUTPUT_MARK


def save(
    results: Iterable[Result],
    export: Export,
    output: Path | None,
    photos: Photos | None = None,
    inputs: Sequence[Path] = (),
) -> None:
    """Write to a file, a folder or, for None, standard output. `inputs` are kept from harm.

    A format with a file an image goes to a folder, a `.zip`, or one file if there is one image.
    """
    check_output(export, output, inputs)
    if output is None:
        for chunk in stream(results, export, photos):
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()
    elif export.traits.per_image:
        suffix = _picture_suffix(export, output)
        save_files(files(results, export, photos, suffix), output, suffix, inputs)
    else:
        save_bytes(stream(results, export), output)


def check_output(export: Export, output: Path | None, inputs: Sequence[Path] = ()) -> None:
    """Raise now, before any work is done, if `save` would refuse this output."""
    per_image = export.traits.per_image
    if output is None:
        if per_image:
            raise RimlineError(f"{export.format} writes a file for each image; add -o FOLDER")
    elif per_image:
        check_place(output, _picture_suffix(export, output), inputs)
    elif output.is_dir() or output.suffix.lower() == ".zip":
        raise RimlineError(
            f"{output}: {export.format} is one file; name it, as in -o out{export.suffix}, "
            "or choose --format yolo, svg, mask or overlay"
        )
    elif is_image(output.name):
        raise RimlineError(f"{output}: {export.format} is text; end the name in {export.suffix}")
    else:
        check_file(output, inputs)


def check_file(output: Path, inputs: Sequence[Path]) -> None:
    """Refuse a file that is an input or a user's own picture, or cannot be made."""
    if output.is_dir():
        raise RimlineError(f"{output} is a folder; name a file")
    _check_replaceable(output, _Inputs(inputs))
    if not _is_stream(output):
        _check_writable(output.parent)


def check_place(output: Path, suffix: str, inputs: Sequence[Path]) -> None:
    """Refuse an output that `save_files` could not safely fill with files that end in `suffix`."""
    if _is_one_file(output, suffix):
        check_file(output, inputs)
        return
    if not output.is_dir() and (output.suffix.lower() in BY_SUFFIX or is_image(output.name)):
        raise RimlineError(f"{output}: the files end in {suffix}; name a folder or a .zip")
    _check_writable(output)
    if is_image(f"a{suffix}") and _Inputs(inputs).covers(output) and any(output.glob("*")):
        raise RimlineError(f"{output} holds input images; choose a new folder for the output")


def save_bytes(chunks: Iterable[bytes], output: Path) -> None:
    """Write a file under another name, and rename it once it is complete."""
    if _is_stream(output):
        with output.open("wb") as file:
            file.writelines(chunks)
        return
    target = output.resolve()
    with _staging(target.parent) as staging:
        with (draft := staging / "draft").open("wb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def save_files(entries: Files, output: Path, suffix: str, inputs: Sequence[Path] = ()) -> None:
    """Write files that end in `suffix` to a folder, a `.zip`, or one file of that kind."""
    check_place(output, suffix, inputs)
    if not _is_one_file(output, suffix):
        _save_folder(entries, output.resolve(), _Inputs(inputs))
    elif output.suffix.lower() == ".zip":
        save_bytes(zipped(entries), output)
    elif contents := _only(entries, output):
        save_bytes(contents, output)


def _save_folder(entries: Files, folder: Path, inputs: "_Inputs") -> None:
    exists = folder.exists()
    needs_mark = inputs.covers(folder) and not any(folder.glob("*"))
    with _staging(folder if exists else folder.parent) as staging:
        for name, content in entries:
            if exists:
                _check_replaceable(folder / name, inputs)
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).write_bytes(content)
        if needs_mark:
            (staging / OUTPUT_MARK).touch()
        if not exists:
            staging.rename(folder)
            return
        for parent, _, names in os.walk(staging):
            (place := folder / Path(parent).relative_to(staging)).mkdir(exist_ok=True)
            for name in names:
                Path(parent, name).replace(place / name)


def _check_replaceable(file: Path, inputs: "_Inputs") -> None:
    if inputs.holds(file):
        raise RimlineError(f"{file} is one of the inputs; choose another output")
    # A stored batch does not know where its photos came from, and a.png's mask is a.png.
    if is_image(file.name) and file.is_file() and not is_signed(file):
        raise RimlineError(
            f"{file} would be replaced, and Rimline did not write it; choose another output"
        )


class _Inputs:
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


@contextmanager
def _staging(parent: Path) -> Iterator[Path]:
    """A hidden folder, which a walk passes over, on the same disk as the output."""
    staging = parent / f".rimline-{os.urandom(6).hex()}.part"
    staging.mkdir(parents=True)
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _only(entries: Files, output: Path) -> list[bytes]:
    contents: list[bytes] = []
    for _, content in entries:
        if contents:
            raise RimlineError(f"{output} can hold one image; for more, name a folder or a .zip")
        contents.append(content)
    return contents


def _picture_suffix(export: Export, output: Path) -> str:
    as_png = export.format == "overlay" and output.suffix.lower() == ".png"
    return ".png" if as_png else export.traits.suffix


def _is_one_file(output: Path, suffix: str) -> bool:
    return output.suffix.lower().replace("jpeg", "jpg") in (".zip", suffix) and not output.is_dir()


def _is_stream(output: Path) -> bool:
    """Whether it is a device or a pipe, which a rename would destroy."""
    return output.exists() and not output.is_file()


def _check_writable(folder: Path) -> None:
    existing = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not existing.is_dir():
        raise RimlineError(f"{existing} is a file, not a folder; choose another output")
    if not os.access(existing, os.W_OK):
        raise RimlineError(f"{existing}: no permission to write here; choose another output")
