"""An export as a stream of bytes, in memory that does not grow with the contours."""

import io
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any

from rimline.contour import Result
from rimline.errors import RimlineError
from rimline.exports import annotations, jsonl
from rimline.exports.formats import Export
from rimline.exports.selection import selected
from rimline.photos import ImageLike, read_photo
from rimline.photos.archives import plain_parts

Photos = Callable[[Result], ImageLike]
"""Gives the image behind a result. It is called for overlays only, before the next is taken."""
Files = Iterable[tuple[str, bytes]]
"""Relative paths, with forward slashes, and contents."""

WRITERS = {
    "jsonl": jsonl.lines,
    "csv": annotations.table,
    "coco": annotations.coco,
    "geojson": annotations.geojson,
}
MAX_STEM_BYTES = 240
OVERLAY_SIZE = 2560
"""Overlays are for looking at, so the long side of a larger photo is reduced to this."""


def stream(
    results: Iterable[Result], export: Export, photos: Photos | None = None
) -> Iterator[bytes]:
    """The export as one file, of type `export.media_type`."""
    if export.traits.per_image:
        return zipped(files(results, export, photos))
    return WRITERS[export.format](selected(result, export) for result in results)


def files(
    results: Iterable[Result],
    export: Export,
    photos: Photos | None,
    suffix: str | None = None,
    note: Callable[[str], object] = lambda _: None,
) -> Files:
    """A file for each image that did not fail, in a format that has a file an image."""
    suffix = suffix or export.traits.suffix
    names = FileNames(suffix)
    for result in results:
        if result.failure is None:
            path = names.claim(result.image)
            if export.format == "yolo" and path != FileNames(suffix).claim(result.image):
                note(f"{result.image}: its stem repeats, so YOLO will not find {path}; rename it")
            yield path, _render(selected(result, export), export, photos, suffix)


def _render(result: Result, export: Export, photos: Photos | None, suffix: str) -> bytes:
    if export.format == "yolo":
        return annotations.yolo(result)
    from rimline.exports import pictures

    if export.format == "svg":
        return pictures.svg(result)
    if export.format == "mask":
        return pictures.encode(pictures.mask(result), suffix)
    if photos is None:
        raise RimlineError("overlays need the photos as well as the results")
    return pictures.encode(
        pictures.overlay(read_photo(photos(result), OVERLAY_SIZE), result), suffix
    )


class FileNames:
    """Gives each image a path of its own inside the output, also where case is ignored.

    `a/b.jpg` becomes `a/b.png`. A later `a/b.tif` becomes `a/b.tif.png`.
    """

    def __init__(self, suffix: str) -> None:
        self._suffix = suffix
        self._taken: set[int] = set()

    def claim(self, image: str) -> str:
        # A backslash would be a separator to whoever unpacks a zip on Windows.
        *folders, name = map(_shortened, plain_parts(image.replace("\\", "_")) or ["image"])
        stem, uses = PurePosixPath(name).stem, 0
        while (
            key := hash((path := "/".join([*folders, stem + self._suffix])).casefold())
        ) in self._taken:
            uses += 1
            stem = name if uses == 1 else f"{name} ({uses})"
        self._taken.add(key)
        return path


def _shortened(part: str) -> str:
    return part.encode()[:MAX_STEM_BYTES].decode(errors="ignore")


def zipped(entries: Files) -> Iterator[bytes]:
    """A zip archive, the same for the same files, given out as it is made."""
    import zipfile

    sink = _Sink()
    with zipfile.ZipFile(sink, "w") as archive:
        for name, content in entries:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            method = zipfile.ZIP_STORED if name.endswith(".jpg") else zipfile.ZIP_DEFLATED
            archive.writestr(entry, content, method, compresslevel=1)
            yield sink.drain()
    yield sink.drain()


class _Sink(io.RawIOBase):
    """A file that cannot seek, so that zipfile never goes back to bytes already sent."""

    def __init__(self) -> None:
        self._data = bytearray()

    def write(self, data: Any) -> int:
        self._data += data
        return len(data)

    def drain(self) -> bytes:
        data, self._data = bytes(self._data), bytearray()
        return data
