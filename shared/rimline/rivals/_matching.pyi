from rimline.arrays import Array, Indices

class Matcher:
    """Vertex v's edges are `starts[v] : starts[v + 1]`, each listed at both its ends.

    Weights are 64-bit integers of any sign. The graph must have a perfect matching.
    """

    def __init__(self, starts: Indices, others: Indices, weights: Array) -> None: ...
    def solve(self) -> Indices: ...
