"""Finding and naming the images among files, folders and archives."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from rimline.errors import RimlineError
from rimline.photos.archives import is_archive, members
from rimline.photos.source import RAW_SUFFIXES, SNIFF_BYTES, Source, is_clutter, is_image, text_name

OUTPUT_MARK = ".rimline-output"
"""A file that marks a folder of Rimline's own pictures inside a folder of photos."""


def walk(
    paths: Sequence[Path], passed_over: Callable[[str], object] = lambda name: None
) -> Iterator[Source]:
    """Every image in `paths`, once, in a repeatable order, under a name that no other has.

    A name is the image's path below the deepest folder that holds all of `paths`, with an archive
    counted as a folder. Archives are opened where they are named, not where they are found.
    `passed_over` is told of each file in a folder or an archive that is not an image.
    """
    named = dict.fromkeys(Path(os.path.abspath(path)) for path in paths)  # noqa: PTH100
    if paths and not any(path.exists() for path in named):
        raise RimlineError(f"{paths[0]}: no such file or folder")
    return _walk(named, passed_over)


def count(paths: Sequence[Path]) -> int | None:
    """How many images `walk` gives, or None where an archive would have to be read twice."""
    return None if any(map(is_archive, paths)) else sum(1 for _ in walk(paths))


def _walk(named: dict[Path, None], passed_over: Callable[[str], object]) -> Iterator[Source]:
    containers = {path for path in named if path.is_dir() or is_archive(path)}
    root = os.path.commonpath([p if p in containers else p.parent for p in named] or [Path()])
    taken = {*map(os.fspath, named), *map(os.path.realpath, containers)}
    for path in named:
        name = text_name(path.relative_to(root).as_posix())
        prefix = "" if name == "." else f"{name}/"
        if path.is_dir():
            yield from _folder(os.fspath(path), prefix, taken, (), passed_over)
        elif path in containers:
            yield from members(path, name if prefix else text_name(path.name), prefix, passed_over)
        elif path.suffix.lower() in RAW_SUFFIXES:
            yield Source(name, failure="camera RAW files are not read; export a JPEG or a TIFF")
        elif not is_clutter(path.name):
            yield Source(name, path)


def _folder(
    folder: str,
    prefix: str,
    taken: set[str],
    ancestors: tuple[str, ...],
    passed_over: Callable[[str], object],
) -> Iterator[Source]:
    # Strings rather than Paths: a folder can hold a million names.
    if (real := os.path.realpath(folder)) in ancestors or (ancestors and real in taken):
        return
    try:
        entries = sorted(os.listdir(folder))  # noqa: PTH208
    except OSError as error:
        yield Source(prefix or "./", failure=f"cannot read the folder: {error.strerror}")
        return
    if ancestors and OUTPUT_MARK in entries:
        return
    for entry in entries:
        path, name = Path(folder, entry), prefix + text_name(entry)
        if os.fspath(path) in taken or is_clutter(entry) or entry == OUTPUT_MARK:
            continue
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where permission is denied)
            if not entry.startswith("."):
                below = (*ancestors, real)
                yield from _folder(os.fspath(path), f"{name}/", taken, below, passed_over)
        elif _holds_image(path):
            yield Source(name, path)
        else:
            passed_over(name)


def _holds_image(path: Path) -> bool:
    try:
        if path.exists() and not path.is_file():  # Opening a pipe would wait for ever.
            return False
        if is_image(path.name):
            return True
        with path.open("rb") as file:
            return is_image(path.name, file.read(SNIFF_BYTES))
    except OSError:
        return is_image(path.name)
