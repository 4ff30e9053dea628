import numpy as np
from numpy.typing import NDArray

from rimline.arrays import Floats

def project(
    ends: Floats, curve: Floats, reach: float
) -> tuple[NDArray[np.intp], Floats, float]: ...
