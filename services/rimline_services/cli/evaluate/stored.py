"""A batch in the service, as a run to evaluate."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack

from rimline.arrays import Doubles
from rimline.contour import Result
from rimline.errors import RimlineError
from rimline.evaluation.boundary_scores import BoundarySummary
from rimline.evaluation.scores import outlines
from rimline_services.cli.evaluate.runs import composed, with_composed_names
from rimline_services.cli.terminal import Tally, counted
from rimline_services.client import Client

PATIENCE_SECONDS = 10


class StoredRun:
    def __init__(self, name: str, cleanup: ExitStack) -> None:
        try:
            self._client = cleanup.enter_context(Client(patience=PATIENCE_SECONDS))
            self._batch = self._client.batch(name)
        except RimlineError as error:
            raise RimlineError(f"{name} is not a file, and as a batch: {error}") from error
        if self._batch.pending:
            waiting = counted(self._batch.pending, "image")
            raise RimlineError(
                f"batch {name} has {waiting} to go; evaluate it when it has finished"
            )
        if self._batch.cancelled:
            cancelled = counted(self._batch.cancelled, "cancelled image")
            raise RimlineError(f"batch {name} has {cancelled}; `rimline retry` finishes it")
        self._images = {composed(image.name): image for image in self._client.images(self._batch)}

    def results(self) -> Iterator[Result]:
        return with_composed_names(self._client.results(self._batch))

    def scored(self, tally: Tally) -> Collection[str]:
        for image in self._images.values():
            if image.truth_failure:
                tally.fail(image.truth_failure)
        return {
            n for n, image in self._images.items() if image.has_truth and not image.truth_failure
        }

    def boundaries(self) -> BoundarySummary | None:
        scores = self._batch.boundaries and self._client.evaluation(self._batch).boundaries
        return BoundarySummary(**scores.model_dump()) if scores else None

    def photo(self, name: str) -> bytes | None:
        image = self._images[name]
        return self._client.photo(image.id) if image.state == "done" else None

    def truth_outlines(self, name: str) -> Sequence[Doubles]:
        if not (image := self._images[name]).has_truth:
            return ()
        return [
            ring for region in self._client.truth(image.id).objects for ring in outlines(region)
        ]
