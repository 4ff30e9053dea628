"""Choosing and simplifying the contours that an export holds."""

from dataclasses import replace

import numpy as np

from rimline.arrays import Doubles
from rimline.contour import Result
from rimline.exports.formats import Export

BISECTIONS = 12


def selected(result: Result, export: Export) -> Result:
    objects = export.traits.objects if export.objects is None else export.objects
    contours = result.objects if objects else result.contours
    contours = [contour for contour in contours if contour.score >= export.min_score][: export.top]
    if export.tolerance or export.max_vertices:
        contours = [
            replace(c, points=simplify(c.points, export.tolerance, export.max_vertices))
            for c in contours
        ]
    return replace(result, contours=contours)


def simplify(points: Doubles, tolerance: float, max_vertices: int | None = None) -> Doubles:
    """Douglas–Peucker within `tolerance` pixels, or as much more as `max_vertices` needs.

    The result is a simple, clockwise polygon on a subset of the vertices, so it needs no rounding.
    """
    import shapely

    def within(polygon: shapely.Geometry, distance: float) -> Doubles:
        ring = shapely.get_exterior_ring(shapely.simplify(polygon, distance))
        if ring is None or not ring.is_simple:
            ring = shapely.get_exterior_ring(polygon)
        return shapely.get_coordinates(ring)[:-1][:: 1 if shapely.is_ccw(ring) else -1]

    polygon = shapely.Polygon(points)
    best = within(polygon, tolerance) if tolerance else points
    if max_vertices is None or len(best) <= max_vertices:
        return best
    low, high = max(tolerance, 0.01), float(np.ptp(points, axis=0).sum())
    best = within(polygon, high)
    if len(best) > max_vertices:
        # A spiral cannot lose more vertices without crossing itself, but its hull can.
        hull = within(polygon.convex_hull, 0)
        best = hull[np.linspace(0, len(hull), min(max_vertices, len(hull)), False, dtype=int)]
    for _ in range(BISECTIONS):
        middle = (low * high) ** 0.5
        if len(trial := within(polygon, middle)) > max_vertices:
            low = middle
        else:
            best, high = trial, middle
            if len(best) == max_vertices:
                break
    return best
