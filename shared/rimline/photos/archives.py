"""The images in zip and tar archives, one at a time, with a limit on expansion."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple, cast

from rimline.errors import RimlineError
from rimline.photos.source import (
    MAX_FILE_BYTES,
    SNIFF_BYTES,
    TOO_MANY_BYTES,
    Source,
    is_clutter,
    is_image,
    text_name,
)

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

SUFFIXES = (".zip", ".tar", ".tgz", ".tar.gz", ".tbz2", ".tar.bz2", ".txz", ".tar.xz")
MAX_RATIO = 200
"""Photos hardly compress at all; raw bitmaps of plain scenes reach a few dozen."""
FREE_BYTES = 2**30
"""Any archive may expand to this much, whatever its own size."""
ENCRYPTED, UTF8_NAME = 0x1, 0x800
NOT_HALF_A_LETTER = re.compile(r"(?<![\udc80-\udcff])\\")
"""A backslash that follows no byte outside UTF-8. In Shift-JIS, the others may end a letter."""


class Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes]] | None
    """None for a link or a device."""


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES) and path.is_file()


def members(
    archive: Path | IO[bytes],
    name: str,
    prefix: str = "",
    passed_over: Callable[[str], object] = lambda name: None,
    max_bytes: int | None = None,
) -> Iterator[Source]:
    """The images in an archive called `name`, in their stored order, with `prefix` on their names.

    Damage, or expansion past the ratio or past `max_bytes`, ends it with a failure under `name`.
    """
    try:
        with archive.open("rb") if isinstance(archive, Path) else nullcontext(archive) as file:
            limit = min(max(FREE_BYTES, MAX_RATIO * file.seek(0, os.SEEK_END)), max_bytes or 2**63)
            file.seek(0)
            entries = _zip(file, limit) if name.lower().endswith(".zip") else _tar(file, limit)
            for path, member in _named(entries):
                if source := _read(member, prefix + path):
                    yield source
                else:
                    passed_over(prefix + path)
    except RimlineError as error:
        yield Source(name, failure=str(error))
    except Exception as error:  # Each compression method has errors of its own.
        cause = str(error).partition("\n")[0].rstrip(":")
        yield Source(name, failure=f"the archive is truncated or damaged: {cause}")


def _named(entries: Iterator[Member]) -> Iterator[tuple[str, Member]]:
    """Leave out clutter and hidden folders, and number the names that an archive repeats."""
    uses: Counter[str] = Counter()
    for member in entries:
        parts = plain_parts(member.name)
        if not parts or any(map(is_clutter, parts)) or any(p[0] == "." for p in parts[:-1]):
            continue
        path = "/".join(parts)
        while uses[path]:
            uses[path] += 1
            stem, suffix = posixpath.splitext(path)
            path = f"{stem} ({uses[path]}){suffix}"
        uses[path] += 1
        yield path, member


def plain_parts(name: str) -> list[str]:
    """The folders and the file in a name, without the parts that would lead elsewhere."""
    return [part for part in name.split("/") if part not in ("", ".", "..")]


def _read(member: Member, name: str) -> Source | None:
    if member.open is None:
        failure = "a link in an archive is not followed; pack it with `tar -h --hard-dereference`"
        return Source(name, failure=failure) if is_image(name) else None
    try:
        with member.open() as file:
            start = file.read(SNIFF_BYTES)
            if not is_image(name, start):
                return None
            if member.size > MAX_FILE_BYTES:
                return Source(name, failure=TOO_MANY_BYTES)
            return Source(name, start + file.read(member.size))
    except Exception as error:
        failure = f"cannot unpack the file: {error}"
        return Source(name, failure=failure) if is_image(name) else None


def _check_expansion(total: int, limit: int) -> None:
    if total > limit:
        raise RimlineError(
            f"the archive expands past its limit of {limit / 2**20:,.0f} MiB; "
            "if you trust it, unpack it and give the folder"
        )


def _zip(archive: IO[bytes], limit: int) -> Iterator[Member]:
    import zipfile

    with zipfile.ZipFile(archive) as file:
        _check_expansion(sum(entry.file_size for entry in file.infolist()), limit)
        for entry in file.infolist():
            if not (name := _zip_name(entry)).endswith("/"):
                yield Member(name, entry.file_size, partial(_open_zipped, file, entry))


def _open_zipped(file: "ZipFile", entry: "ZipInfo") -> IO[bytes]:
    if entry.flag_bits & ENCRYPTED:
        raise RimlineError("it has a password; unpack the archive and give the folder")
    return file.open(entry)


def _zip_name(entry: "ZipInfo") -> str:
    # macOS writes UTF-8 without the flag. From Python 3.12, the name may be an extra field's text.
    is_text = entry.flag_bits & UTF8_NAME or entry.filename != entry.orig_filename
    stored = entry.filename.encode("utf-8" if is_text else "cp437")
    name = stored.decode(errors="surrogateescape")
    return text_name(NOT_HALF_A_LETTER.sub("/", name) if "/" in name else name.replace("\\", "/"))


def _tar(archive: IO[bytes], limit: int) -> Iterator[Member]:
    import tarfile

    total = 0
    with tarfile.open(fileobj=archive, mode="r:*") as file:
        while entry := file.next():
            file.members.clear()  # type: ignore[attr-defined]  # It would keep every header.
            total += tarfile.BLOCKSIZE + entry.size
            _check_expansion(total, limit)
            opener = cast(Callable[[], IO[bytes]], partial(file.extractfile, entry))
            if not entry.isdir():
                yield Member(text_name(entry.name), entry.size, opener if entry.isfile() else None)
        # tarfile takes a file that stops inside or before a header for a complete one.
        file.fileobj.seek(file.offset)
        if file.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("its end is missing")
