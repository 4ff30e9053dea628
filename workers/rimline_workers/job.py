"""One image's job, as the process that has claimed a part of it sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row

from rimline.contour import Contour
from rimline.options import Options
from rimline.pipeline import Graph
from rimline_store import jobs
from rimline_workers.process import Process


class JobGoneError(Exception):
    """The job was cancelled, restarted or finished elsewhere. Nothing is left to do."""


@dataclass(frozen=True)
class Step:
    """The grouping runs that one message names."""

    scale: int
    priors: Sequence[Contour]
    """All of the scale's priors."""
    numbers: Sequence[int]
    """Which runs: 0 has no prior, and n has the nth."""


class Job:
    def __init__(self, process: Process, row: Row[Any]) -> None:
        self.process = process
        self.row = row
        self.id: str = row.id
        self.options = Options(**row.options)
        self.seconds_a_run = 0.0
        """CPU time at the last scale with priors, by which the next scale's runs are packed."""
        self._graphs: dict[int, Graph] = {}
        self._unshared: list[int] = []

    def __str__(self) -> str:
        return f"batch={self.row.batch_id} image={self.row.image_id}"

    def keep_graphs(self, graphs: Sequence[Graph]) -> None:
        self._graphs = dict(enumerate(graphs))
        self._unshared = list(self._graphs)

    def share_graphs(self, first_scale: int) -> None:
        """Graphs go to Postgres only once some other process may need them."""
        for scale in self._unshared[first_scale:]:
            self.process.sql(jobs.store_graph, self.id, scale, self._graphs[scale].to_bytes())
        self._unshared = []

    def graph(self, scale: int) -> Graph:
        if scale not in self._graphs:
            if (data := self.process.sql(jobs.load_graph, self.id, scale)) is None:
                raise JobGoneError
            self._graphs[scale] = Graph.from_bytes(data)
        return self._graphs[scale]
