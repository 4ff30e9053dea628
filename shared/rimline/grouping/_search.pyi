import numpy as np
from numpy.typing import NDArray

from rimline.arrays import Floats, Indices

class Beam:
    def __init__(
        self,
        ends: Floats,
        tangents: Indices,
        links: Indices,
        gains: Floats,
        width: int,
        crowd: int,
        least_area: float,
        longest: float,
    ) -> None: ...
    def run(self, seeds: NDArray[np.intp], log_p: Floats) -> None: ...
    def best(
        self, count: int, tolerance: float, variety: float
    ) -> tuple[Floats, Indices, Floats]: ...

def best_continuations(
    links: Indices, link_log_p: Floats, log_p: Floats, count: int
) -> tuple[Indices, Floats]: ...
