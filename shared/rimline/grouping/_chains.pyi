from rimline.arrays import Floats, Indices

def link(
    points: Floats, normals: Floats, height: int, width: int, fewest: int
) -> tuple[Indices, Indices]: ...
def thin_out(
    points: Floats, offsets: Indices, height: int, width: int, clearance: float
) -> Indices: ...
