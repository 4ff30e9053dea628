"""The single-scale methods that Estrada and Elder compare theirs with (their section 6)."""

LARGEST_SIZE = 256
"""The long side at which they work at most. Beyond it their few tangents no longer close."""
