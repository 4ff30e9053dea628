import numpy as np
from numpy.typing import NDArray

from rimline.arrays import Floats, Indices

def subdivide(
    points: Floats, offsets: Indices, spacing: float
) -> tuple[Floats, Indices, Floats]: ...
def tour(
    points: Floats, offsets: Indices, normals: Floats, height: int, width: int, reach: int
) -> tuple[Indices, Indices]: ...
def untangle(before: Floats, after: Floats, offsets: Indices) -> NDArray[np.bool_]: ...
