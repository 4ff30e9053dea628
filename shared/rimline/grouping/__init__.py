"""Estrada and Elder 2006, sections 4 and 5: from pixels to closed contours."""
