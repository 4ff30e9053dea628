"""Per-pixel evidence for boundaries: Pb, contour completion and the cue network."""
