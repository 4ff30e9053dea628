from rimline.arrays import Array, Bytes, Floats, Indices

def slide(
    labels: Bytes,
    bins: int,
    spread: int,
    disc_offsets: Indices,
    disc_weights: Array,
    step_offsets: Indices,
    step_weights: Array,
    out: Floats,
) -> None: ...
