"""A result file and a stored batch behind one interface, and what evaluating them gives."""

import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from rimline.arrays import Doubles
from rimline.contour import Result
from rimline.errors import RimlineError
from rimline.evaluation.tables import Table
from rimline.exports.jsonl import read_results
from rimline.photos.archives import is_archive
from rimline_services.cli.terminal import Tally

if TYPE_CHECKING:
    from rimline.evaluation.boundary_scores import BoundarySummary


@dataclass(frozen=True)
class Outcome:
    tables: list[Table]
    record: dict[str, Any]
    report: Callable[[], bytes]


def composed(name: str) -> str:
    """One spelling for a name, whose accents macOS stores apart from their letters."""
    return unicodedata.normalize("NFC", name)


def with_composed_names(results: Iterable[Result]) -> Iterator[Result]:
    return (replace(result, image=composed(result.image)) for result in results)


class Run(Protocol):
    """Its images go by their `composed` names."""

    def results(self) -> Iterator[Result]: ...

    def scored(self, tally: Tally) -> Collection[str]:
        """The images that were held against truth, whether or not they have contours."""

    def boundaries(self) -> "BoundarySummary | None": ...

    def photo(self, name: str) -> bytes | None: ...

    def truth_outlines(self, name: str) -> Sequence[Doubles]: ...


@dataclass(frozen=True)
class FileRun:
    path: Path

    def results(self) -> Iterator[Result]:
        return with_composed_names(read_results(self.path))

    def scored(self, tally: Tally) -> Collection[str]:
        # A file does not say whether an image without contours had truth, so it counts against.
        return {r.image for r in self.results() if all(c.error is not None for c in r.contours)}

    def boundaries(self) -> None:
        return None

    def photo(self, name: str) -> None:
        return None

    def truth_outlines(self, name: str) -> Sequence[Doubles]:
        return ()


def open_run(name: str, cleanup: ExitStack) -> Run:
    path = Path(name)
    if path.is_dir():
        raise RimlineError(f"{name} is a folder; boundary maps are compared only with each other")
    if path.suffix in (".csv", ".geojson"):
        raise RimlineError(f"{name}: evaluate reads JSON Lines; write the results as a .jsonl file")
    if is_archive(path):
        raise RimlineError(f"{name} is an archive; unpack it first")
    if path.is_file():
        return FileRun(path)
    if path.exists():
        raise RimlineError(f"{name} is read more than once; save it to a file first")
    if path.suffix in (".jsonl", ".ndjson", ".json"):
        raise RimlineError(f"{name}: no such file")
    from rimline_services.cli.evaluate.stored import StoredRun

    return StoredRun(name, cleanup)
