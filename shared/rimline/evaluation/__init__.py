"""Holding contours and boundary maps against ground truth, and reporting how they fare."""
