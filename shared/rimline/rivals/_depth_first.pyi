from rimline.arrays import Floats, Indices

class Search:
    def __init__(
        self,
        ends: Floats,
        links: Indices,
        compactness: float,
        least_area: float,
        picture: float,
        cell: float,
    ) -> None: ...
    def run(self, work: int) -> None: ...
    def best(self, count: int) -> list[tuple[Indices, float]]: ...
