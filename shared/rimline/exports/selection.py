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


def signed_area(points: Doubles) -> float:
    """Positive for a polygon that runs clockwise on the screen."""
    x, y = np.concatenate([points, points[:1]]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def simplify(points: Doubles, tolerance: float, max_vertices: int | None = None) -> Doubles:
    """Douglas–Peucker within `tolerance` pixels, or as much more as `max_vertices` needs.

    The result is a simple, clockwise polygon on a subset of the vertices, so it needs no rounding.
    """
    import shapely

    # As a ring it could lose its first vertex and pass the tolerance. As a line it keeps that
    # vertex, so the line starts at the one farthest out, which is worth keeping.
    start = np.linalg.norm(points - points.mean(axis=0), axis=1).argmax()
    line = shapely.LineString(np.concatenate([points[start:], points[: start + 1]]))

    def within(distance: float) -> Doubles:
        kept = shapely.get_coordinates(shapely.simplify(line, distance))[:-1]
        return _clockwise(kept) if len(kept) > 2 and shapely.Polygon(kept).is_valid else points

    best = within(tolerance) if tolerance else points
    if max_vertices is None or len(best) <= max_vertices:
        return best
    low, high = max(tolerance, 0.01), float(np.ptp(points, axis=0).sum())
    best = within(high)
    if len(best) > max_vertices:
        # A spiral cannot lose more vertices without crossing itself, but its hull can.
        hull = _clockwise(shapely.get_coordinates(line.convex_hull)[:-1])
        best = hull[np.linspace(0, len(hull), min(max_vertices, len(hull)), False, dtype=int)]
    for _ in range(BISECTIONS):
        middle = (low * high) ** 0.5
        if len(trial := within(middle)) > max_vertices:
            low = middle
        else:
            best, high = trial, middle
            if len(best) == max_vertices:
                break
    return best


def _clockwise(points: Doubles) -> Doubles:
    return points if signed_area(points) > 0 else points[::-1]
