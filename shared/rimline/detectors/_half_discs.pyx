"""The χ² distance between the two halves of a sliding disc, at eight orientations at once."""

from libc.string cimport memset

cdef enum:
    SIDES = 8
    MARGIN = 16  # Empty bins on both ends, so that smoothing needs no bounds tests.
    SLOTS = 64 + 2 * MARGIN


cdef struct Histogram:
    # The halves' sum is the same at every orientation, and their differences fill one vector.
    short total[SLOTS]
    short difference[SLOTS][SIDES]


cdef inline void add(
    Histogram* histogram, const unsigned char* centre, const int* offsets, const short* weights,
    Py_ssize_t count,
) noexcept nogil:
    cdef Py_ssize_t i, side, slot
    cdef short signs[SIDES]
    for i in range(count):
        slot = MARGIN + centre[offsets[i]]
        for side in range(SIDES):
            signs[side] = weights[i * (SIDES + 1) + side]
        for side in range(SIDES):
            histogram.difference[slot][side] += signs[side]
        histogram.total[slot] += weights[i * (SIDES + 1) + SIDES]


cdef inline void compare(
    const Histogram* histogram, Py_ssize_t bins, Py_ssize_t spread, float* chi2
) noexcept nogil:
    # Summing second differences twice smooths with a triangle, at one cost for any width.
    cdef short slope[SIDES]
    cdef short level[SIDES]
    cdef float sums[SIDES]
    cdef int total_slope = 0, total = 0
    cdef float inverse
    cdef Py_ssize_t slot, side, first = MARGIN, last = MARGIN + bins - 1
    while histogram.total[first] == 0:
        first += 1
    while histogram.total[last] == 0:
        last -= 1
    for side in range(SIDES):
        slope[side] = level[side] = 0
        sums[side] = 0
    for slot in range(first, last + 2 * spread - 1):
        total_slope += (
            histogram.total[slot] - 2 * histogram.total[slot - spread]
            + histogram.total[slot - 2 * spread]
        )
        total += total_slope
        inverse = <float>1 / (total + <float>1e-6)
        for side in range(SIDES):
            slope[side] += (
                histogram.difference[slot][side] - 2 * histogram.difference[slot - spread][side]
                + histogram.difference[slot - 2 * spread][side]
            )
            level[side] += slope[side]
            sums[side] += inverse * level[side] * level[side]
    for side in range(SIDES):
        chi2[side] = sums[side]


def slide(
    const unsigned char[:, ::1] labels,
    Py_ssize_t bins,
    Py_ssize_t spread,
    const int[::1] disc_offsets,
    const short[:, ::1] disc_weights,
    const int[::1] step_offsets,
    const short[:, ::1] step_weights,
    float[:, :, ::1] out,
):
    """Fill `out` (8, h, w) with the sums over bins of difference² / total.

    `labels` is padded equally all round. Each row starts from the whole disc, and then adds only
    the weights that change with a step to the right.
    """
    cdef Py_ssize_t y, x, side, pad = (labels.shape[0] - out.shape[1]) // 2
    cdef Histogram histogram
    cdef float chi2[SIDES]
    with nogil:
        for y in range(out.shape[1]):
            memset(&histogram, 0, sizeof(Histogram))
            add(
                &histogram, &labels[y + pad, pad], &disc_offsets[0], &disc_weights[0, 0],
                disc_offsets.shape[0],
            )
            for x in range(out.shape[2]):
                compare(&histogram, bins, spread, chi2)
                for side in range(SIDES):
                    out[side, y, x] = chi2[side]
                add(
                    &histogram, &labels[y + pad, x + pad], &step_offsets[0], &step_weights[0, 0],
                    step_offsets.shape[0],
                )
