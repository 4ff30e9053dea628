from rimline.arrays import Floats

def cover(
    distances: Floats, weights: Floats, nearest: Floats, count: int, apart: float
) -> list[int]: ...
