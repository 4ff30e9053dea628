from rimline.arrays import Floats, Indices

def fit(
    points: Floats, pieces: Indices, tolerance: float, shortest: float, longest: float
) -> Floats: ...
