"""A comment in each picture that Rimline writes, which tells it from a user's own picture."""

import zlib
from pathlib import Path

SIGNATURE = b"Software\0Rimline"
PNG_HEADER_BYTES = 33
SEARCHED_BYTES = 128


def signed(picture: bytes) -> bytes:
    """A PNG with a text chunk, or a JPEG with a comment, after its first header."""
    if picture.startswith(b"\x89PNG"):
        place, chunk = PNG_HEADER_BYTES, b"tEXt" + SIGNATURE
        comment = len(SIGNATURE).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    else:
        place = 4 + int.from_bytes(picture[4:6])
        comment = b"\xff\xfe" + (2 + len(SIGNATURE)).to_bytes(2) + SIGNATURE
    return picture[:place] + comment + picture[place:]


def is_signed(path: Path) -> bool:
    with path.open("rb") as file:
        return SIGNATURE in file.read(SEARCHED_BYTES)
