from rimline.arrays import Doubles, Floats, Indices

def propagate(
    evidence: Floats,
    scale: Floats,
    turns: Floats,
    moves: Indices,
    spreads: Floats,
    lengths: Floats,
    beyond: float,
    out: Doubles,
) -> None: ...
