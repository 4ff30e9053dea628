"""Ren and Malik's message passing (Eqs. 11 and 12). `messages.py` states what it computes."""

import numpy as np

cdef enum:
    ORIENTATIONS = 8
    DIRECTIONS = 16
    TURNS = 5
    REACH = 3  # How many pixels a step can move along either axis.
    WINDOW = 2 * REACH + 1


cdef inline Py_ssize_t slot(Py_ssize_t row, Py_ssize_t height) noexcept nogil:
    """Where a row of turned messages is kept. The last slot holds those from beyond the frame."""
    return row % WINDOW if 0 <= row < height else <Py_ssize_t>WINDOW


cdef void turn(
    const float[:, :, ::1] evidence,
    const float[:, :, ::1] scale,
    const float[::1] turns,
    Py_ssize_t y,
    const float[:, ::1] message,
    float[:, ::1] weighted,
    float[:, ::1] out,
) noexcept nogil:
    """Weigh one row of messages by its measurements, and mix neighbouring directions."""
    cdef Py_ssize_t d, x, width = evidence.shape[2]
    cdef const float* factor
    cdef const float* source
    cdef float* target
    cdef float h0 = turns[0], h1 = turns[1], h2 = turns[2], h3 = turns[3], h4 = turns[4]
    for d in range(DIRECTIONS + TURNS - 1):  # Row d holds direction d - 2, wrapped round.
        factor = &evidence[(d + DIRECTIONS - 2) % ORIENTATIONS, y, 0]
        source = &message[(d + DIRECTIONS - 2) % DIRECTIONS, 0]
        target = &weighted[d, 0]
        for x in range(width):
            target[x] = factor[x] * source[x]
    for d in range(DIRECTIONS):
        factor, source, target = &scale[d % ORIENTATIONS, y, 0], &weighted[d, 0], &out[d, REACH]
        for x in range(width):
            target[x] = factor[x] * (
                h0 * source[x] + h1 * source[x + width] + h2 * source[x + 2 * width]
                + h3 * source[x + 3 * width] + h4 * source[x + 4 * width]
            )


cdef void step(
    const float[:, :, ::1] turned,
    const int[:, ::1] moves,
    const float[:, :, ::1] spreads,
    Py_ssize_t y,
    Py_ssize_t height,
    float[::1] blend,
    float[:, ::1] out,
) noexcept nogil:
    """Fetch each direction's message from the 3×3 pixels that lie one step ahead."""
    cdef Py_ssize_t d, x, width = out.shape[1]
    cdef const float* above
    cdef const float* level
    cdef const float* below
    cdef float* row = &blend[0]
    cdef float* target
    cdef float before, middle, after
    for d in range(DIRECTIONS):
        x = REACH + moves[d, 0] - 1
        above = &turned[slot(y + moves[d, 1] - 1, height), d, x]
        level = &turned[slot(y + moves[d, 1], height), d, x]
        below = &turned[slot(y + moves[d, 1] + 1, height), d, x]
        before, middle, after = spreads[d, 1, 0], spreads[d, 1, 1], spreads[d, 1, 2]
        for x in range(width + 2):
            row[x] = before * above[x] + middle * level[x] + after * below[x]
        before, middle, after = spreads[d, 0, 0], spreads[d, 0, 1], spreads[d, 0, 2]
        target = &out[d, 0]
        for x in range(width):
            target[x] = before * row[x] + middle * row[x + 1] + after * row[x + 2]


cdef void join(
    const float[:, :, ::1] messages, const float[:, ::1] lengths, float[::1] blend,
    Py_ssize_t orientation, double* out,
) noexcept nogil:
    """Pair every half-contour with those that leave the other way. The product needs doubles."""
    cdef Py_ssize_t ahead, behind, x, width = messages.shape[2]
    cdef float* row = &blend[0]
    cdef const float* source
    cdef float weight
    for ahead in range(lengths.shape[0]):
        for x in range(width):
            row[x] = 0
        for behind in range(lengths.shape[1]):
            weight = lengths[ahead, behind]
            source = &messages[behind, orientation + ORIENTATIONS, 0]
            for x in range(width):
                row[x] += weight * source[x]
        source = &messages[ahead, orientation, 0]
        for x in range(width):
            out[x] += <double>row[x] * source[x]


def propagate(
    const float[:, :, ::1] evidence,
    const float[:, :, ::1] scale,
    const float[::1] turns,
    const int[:, ::1] moves,
    const float[:, :, ::1] spreads,
    const float[:, ::1] lengths,
    float beyond,
    double[:, :, ::1] out,
):
    """Add the sum over contours through each pixel and orientation to `out`."""
    cdef Py_ssize_t height = evidence.shape[1], width = evidence.shape[2]
    cdef Py_ssize_t steps = lengths.shape[0] - 1, ring = steps * REACH + 1, front, k, y
    cdef float[:, :, :, ::1] messages = np.ones((ring, steps + 1, DIRECTIONS, width), np.float32)
    cdef float[:, :, :, ::1] turned = np.full(
        (steps, WINDOW + 1, DIRECTIONS, width + 2 * REACH),
        beyond ** np.arange(1, steps + 1).reshape(-1, 1, 1, 1),
        np.float32,
    )
    cdef float[:, ::1] weighted = np.empty((DIRECTIONS + TURNS - 1, width), np.float32)
    cdef float[::1] blend = np.empty(width + 2, np.float32)
    # A front sweeps down the image, and the messages of k steps trail it by k × REACH rows. So
    # only a ring of rows is kept for each length, and memory does not grow with the height.
    with nogil:
        for front in range(height + steps * REACH):
            for k in range(steps + 1):
                y = front - k * REACH
                if not 0 <= y < height:
                    continue
                if k > 0:
                    step(turned[k - 1], moves, spreads, y, height, blend, messages[y % ring, k])
                if k < steps:
                    turn(
                        evidence, scale, turns, y, messages[y % ring, k], weighted,
                        turned[k, slot(y, height)],
                    )
            y = front - steps * REACH
            if y >= 0:
                for k in range(ORIENTATIONS):
                    join(messages[y % ring], lengths, blend, k, &out[k, y, 0])
