"""One image that is waiting to be read, and how to tell images from other files."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from rimline.errors import ImageError
from rimline.photos.files import decoding

MAX_FILE_BYTES = 512 * 2**20
TOO_MANY_BYTES = f"the file is over the limit of {MAX_FILE_BYTES // 2**20} MiB; scale it down"

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".tif", ".tiff", ".webp", ".avif"}
    | {".heic", ".heif", ".hif", ".jp2", ".j2k", ".bmp", ".gif", ".pbm", ".pgm", ".ppm", ".pnm"}
)
# These begin like a TIFF, whose first frame is only a thumbnail.
RAW_SUFFIXES = frozenset({".arw", ".cr2", ".dng", ".nef", ".nrw", ".pef", ".sr2", ".srw"})
CLUTTER = frozenset({".ds_store", "thumbs.db", "desktop.ini", "__macosx", "@eadir"})
SNIFF_BYTES = 16
SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|II[*+]\0|MM\0[*+]|RIFF....WEBP|BM....\0{4}|P[1-6]\s+[#\d]"
    rb"|....ftyp(avi[fs]|hei[cxms]|m[is]f1)|\0\0\0\x0cjP  ",
    re.DOTALL,
)


@dataclass(frozen=True)
class Source:
    """An image's name, with its path, its bytes (from an archive), or why it cannot be had."""

    name: str
    content: Path | bytes = b""
    failure: str | None = None

    def open(self) -> Path | bytes:
        """What to give to `read_photo`. Raises `ImageError`."""
        if self.failure:
            raise ImageError(self.failure)
        if isinstance(self.content, Path):
            with decoding():
                if self.content.stat().st_size > MAX_FILE_BYTES:
                    raise ImageError(TOO_MANY_BYTES)
        return self.content

    def read(self) -> bytes:
        """The file's bytes. Raises `ImageError`."""
        content = self.open()
        with decoding():
            return content.read_bytes() if isinstance(content, Path) else content


def is_image(name: str, start: bytes = b"") -> bool:
    """Whether a file claims to be an image, by its extension or by its first bytes."""
    suffix = os.path.splitext(name)[1].lower()  # noqa: PTH122
    return suffix in IMAGE_SUFFIXES or (suffix not in RAW_SUFFIXES and bool(SIGNATURE.match(start)))


def is_clutter(name: str) -> bool:
    """Whether a file or folder is one that file managers leave among photos."""
    return name.startswith("._") or name.lower() in CLUTTER


def text_name(name: str) -> str:
    """A file name that JSON and SQL can hold: bytes that are not UTF-8 are spelled out."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
