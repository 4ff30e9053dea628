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
from rimline.exports.protection import (
    Inputs,
    Replaceable,
    check_replaceable,
    is_export,
    is_text_or_export,
)
from rimline.exports.streams import Files, Photos, files, stream, zipped
from rimline.photos.source import is_image
from rimline.photos.sources import OUTPUT_MARK, walk


def save(
    results: Iterable[Result],
    export: Export,
    output: Path | None,
    photos: Photos | None = None,
    inputs: Sequence[Path] = (),
) -> list[str]:
    """Write to a file, a folder or, for None, standard output. `inputs` are kept from harm.

    A format with a file an image goes to a folder, a `.zip`, or one file if there is one image.
    Gives warnings for the user.
    """
    notes: list[str] = []
    if output and export.traits.per_image:  # `save_files` makes the check, which may read a zip.
        suffix = _picture_suffix(export, output)
        save_files(files(results, export, photos, suffix, notes.append), output, suffix, inputs)
        return notes
    check_output(export, output, inputs)
    if output is None:
        for chunk in stream(results, export, photos):
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()
    else:
        save_bytes(stream(results, export), output)
    return notes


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


def check_file(
    output: Path, inputs: Sequence[Path], replaceable: Replaceable = is_text_or_export
) -> None:
    """Refuse a file that is an input, that exists and is not `replaceable`, or cannot be made."""
    if output.is_dir():
        raise RimlineError(f"{output} is a folder; name a file")
    check_replaceable(output, Inputs(inputs), replaceable)
    if not _is_stream(output):
        _check_writable(output.parent)


def check_place(output: Path, suffix: str, inputs: Sequence[Path]) -> None:
    """Refuse an output that `save_files` could not safely fill with files that end in `suffix`."""
    if _is_one_file(output, suffix):
        check_file(output, inputs, is_export)
        return
    if not output.is_dir() and (output.suffix.lower() in BY_SUFFIX or is_image(output.name)):
        raise RimlineError(f"{output}: the files end in {suffix}; name a folder or a .zip")
    _check_writable(output)
    if _would_pass_for_photos(output, suffix, Inputs(inputs)) and _holds_images(output):
        raise RimlineError(f"{output} holds input images; choose a new folder for the output")


def check_apart(export: Export, output: Path | None, maps: Path | None) -> None:
    """Refuse one place for an export and for boundary maps, unless a folder can hold both."""
    if output and maps and output.resolve() == maps.resolve():
        traits = export.traits
        if not traits.per_image or traits.suffix == ".png" or _is_one_file(output, traits.suffix):
            raise RimlineError(
                f"{maps}: the maps would replace the output; give each its own place"
            )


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
        _save_folder(entries, output.resolve(), suffix, Inputs(inputs))
    elif output.suffix.lower() == ".zip":
        save_bytes(zipped(entries), output)
    elif contents := _only(entries, output):
        save_bytes(contents, output)


def _save_folder(entries: Files, folder: Path, suffix: str, inputs: Inputs) -> None:
    exists = folder.exists()
    needs_mark = _would_pass_for_photos(folder, suffix, inputs)
    with _staging(folder if exists else folder.parent) as staging:
        for name, content in entries:
            if exists:
                check_replaceable(folder / name, inputs, is_export)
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


def _would_pass_for_photos(folder: Path, suffix: str, inputs: Inputs) -> bool:
    return is_image(f"a{suffix}") and inputs.covers(folder)


def _holds_images(folder: Path) -> bool:
    return folder.is_dir() and any(walk([folder]))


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
