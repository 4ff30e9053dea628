"""What tells the files that Rimline writes for each image from a user's own."""

import re
import zlib
from pathlib import PurePosixPath
from typing import IO

SIGNATURE = b"Software\0Rimline"
PNG_HEADER_BYTES = 33
SEARCHED_BYTES = 128
# Text has no comment, as YOLO allows none. An editor that saves it leaves another layout.
LAYOUTS = {
    ".txt": rb"(0(( -?\d\.\d{8}){2}){3,}\n)*",
    ".svg": rb"<svg .*\n<title>[^<]*</title>\n<g .*\n(<polygon \S+ data-rank=.*\n)*</g>\n</svg>\n",
}
MOST_TEXT_BYTES = 2**26


def signed(picture: bytes) -> bytes:
    """A PNG with a text chunk, or a JPEG with a comment, after its first header."""
    if picture.startswith(b"\x89PNG"):
        place, chunk = PNG_HEADER_BYTES, b"tEXt" + SIGNATURE
        comment = len(SIGNATURE).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    else:
        place = 4 + int.from_bytes(picture[4:6])
        comment = b"\xff\xfe" + (2 + len(SIGNATURE)).to_bytes(2) + SIGNATURE
    return picture[:place] + comment + picture[place:]


def is_own(name: str, file: IO[bytes]) -> bool:
    if layout := LAYOUTS.get(PurePosixPath(name).suffix.lower()):
        return re.fullmatch(layout, file.read(MOST_TEXT_BYTES)) is not None
    return SIGNATURE in file.read(SEARCHED_BYTES)
