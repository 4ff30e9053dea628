"""An upload's manifest, which names its images and their truth by their files' digests."""

from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError
from starlette.datastructures import UploadFile

from rimline.errors import OptionError
from rimline_services.schemas import MAX_FILES, Entry
from rimline_store import ingestion
from rimline_store.errors import TooLargeError
from rimline_store.files import digest

MAX_MANIFEST_BYTES = 8 * 2**20
MANIFEST = TypeAdapter[list[Entry]](Annotated[list[Entry], Field(max_length=MAX_FILES)])


def read_manifest(
    manifest: str | UploadFile, sent: dict[str, bytes]
) -> tuple[list[ingestion.Entry], dict[str, bytes]]:
    """The entries and the files by digest, with each mask that was `sent` in its stored form."""
    entries, files = [], dict(sent)
    for entry in _parsed(manifest):
        if (truth := entry.truth) and truth in sent:
            data = _stored_form(sent[truth], entry.name)
            files[truth := digest(data)] = data
        file = None if entry.failure else entry.file
        entries.append(ingestion.Entry(entry.name, file, truth, entry.failure))
    return entries, files


def _parsed(manifest: str | UploadFile) -> list[Entry]:
    text = manifest if isinstance(manifest, str) else manifest.file.read(MAX_MANIFEST_BYTES + 1)
    if len(text) > MAX_MANIFEST_BYTES:
        raise TooLargeError(f"the manifest is over the limit of {MAX_MANIFEST_BYTES:,} bytes")
    try:
        return MANIFEST.validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        kind = TooLargeError if first["type"] == "too_long" else OptionError
        raise kind(f"manifest {list(first['loc'])}: {first['msg']}") from error


def _stored_form(content: bytes, name: str) -> bytes:
    from rimline.evaluation.truth import MAGIC

    if content.startswith(MAGIC):
        return content
    from rimline.evaluation.truth_files import read_truth

    return read_truth(content, f"the truth of {name}").to_bytes()
