"""Fitting both classical boundary detectors: Pb, and Ren and Malik's completion."""

from collections.abc import Iterable
from itertools import islice

from rimline.arrays import Array
from rimline.errors import RimlineError
from rimline.evaluation.truth import Truth
from rimline.fitting.boundary_examples import Example
from rimline.fitting.completion import fit_measurement
from rimline.fitting.completion_prior import fit_prior
from rimline.fitting.pb import fit_pb
from rimline.model import Model
from rimline.photos import Photo

# There are few numbers to fit. More images than this would only cost time.
MOST_EXAMPLES = 200
FEWEST_CONTOUR_PIXELS = 500


def fit_boundaries(pairs: Iterable[tuple[Photo, Truth]], model: Model) -> dict[str, Array]:
    """The model's arrays under `pb/` and `completion/`, from the first 200 photos.

    Photos should be read at a size of at least 481. Where a truth has no boundaries, the outlines
    of its masks stand in for them.
    """
    examples = [Example.of(*pair) for pair in islice(pairs, MOST_EXAMPLES)]
    contours = [contour for example in examples for contour in example.contours()]
    if sum(map(len, contours)) < FEWEST_CONTOUR_PIXELS:
        raise RimlineError("the true boundaries are too short to fit a detector; give more images")
    arrays = fit_pb(examples) | fit_prior(contours)
    return arrays | fit_measurement(examples, model.updated(arrays))
