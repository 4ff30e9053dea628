import numpy as np
from numpy.typing import NDArray

from rimline.arrays import Floats, Indices

GRID: int

def resample(points: Floats, offsets: Indices, count: int) -> tuple[Floats, Floats]: ...
def scan(
    points: Floats, offsets: Indices, running: Floats
) -> tuple[NDArray[np.uint64], Floats]: ...
def intersections(rasters: NDArray[np.uint64]) -> Floats: ...
