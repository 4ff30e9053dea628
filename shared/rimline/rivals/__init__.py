"""The single-scale methods that Estrada and Elder compare theirs with (their section 6)."""
