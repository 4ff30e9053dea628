"""Closed outlines of the salient objects in a photo, as ranked polygons.

    >>> import rimline
    >>> best = rimline.extract("cat.jpg").contours[0]  # doctest: +SKIP

The names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rimline.boundary_maps import boundaries
    from rimline.contour import Contour, Result
    from rimline.errors import ImageError, RimlineError
    from rimline.options import Options
    from rimline.pipeline import extract

__all__ = ["Contour", "ImageError", "Options", "Result", "RimlineError", "boundaries", "extract"]

_HOMES = {
    "Contour": "contour",
    "ImageError": "errors",
    "Options": "options",
    "Result": "contour",
    "RimlineError": "errors",
    "boundaries": "boundary_maps",
    "extract": "pipeline",
}


def _load(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'rimline' has no attribute {name!r}")
    return getattr(import_module(f"rimline.{_HOMES[name]}"), name)


if not TYPE_CHECKING:  # A checker that saw it would accept any misspelled name.
    __getattr__ = _load
