"""Measurements for the docs. Each module runs with `python -m`."""
