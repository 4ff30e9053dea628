"""The χ² distance between the two halves of a sliding disc, at eight orientations at once."""

from libc.string cimport memset

cdef extern from *:
    # Compilers unroll a loop of eight instead of vectorizing it. These types make GCC and Clang
    # use whatever vectors the machine has.
    """
    typedef short Counts __attribute__((vector_size(16), aligned(2), may_alias));
    typedef int Pairs __attribute__((vector_size(16)));
    typedef unsigned Bits __attribute__((vector_size(16)));
    typedef float Reals __attribute__((vector_size(16), aligned(4), may_alias));
    #define odd_lanes(v) __builtin_convertvector((Pairs)(v) >> 16, Reals)
    #define even_lanes(v) odd_lanes((Bits)(v) << 16)
    """
    ctypedef int Counts
    ctypedef float Reals
    Reals even_lanes(Counts) nogil
    Reals odd_lanes(Counts) nogil

cdef enum:
    SIDES = 8
    MARGIN = 16  # Empty bins on both ends, so that smoothing needs no bounds tests.
    SLOTS = 64 + 2 * MARGIN


cdef struct Histogram:
    # The halves' sum is the same at every orientation, and their differences fill one vector.
    int total[SLOTS]
    Counts difference[SLOTS]


cdef inline void add(
    Histogram* histogram, const unsigned char* centre, const int* offsets, const short* weights,
    Py_ssize_t count,
) noexcept nogil:
    cdef Py_ssize_t i, slot
    for i in range(count):
        slot = MARGIN + centre[offsets[i]]
        histogram.difference[slot] += (<const Counts*>&weights[i * (SIDES + 1)])[0]
        histogram.total[slot] += weights[i * (SIDES + 1) + SIDES]


cdef inline void add_term(Reals* sums, Counts difference, int total) noexcept nogil:
    cdef float inverse = <float>1 / (total + <float>1e-6)
    sums[0] += even_lanes(difference) * even_lanes(difference) * inverse
    sums[1] += odd_lanes(difference) * odd_lanes(difference) * inverse


cdef inline void compare(
    Histogram* histogram, Py_ssize_t bins, Py_ssize_t spread, float* chi2
) noexcept nogil:
    cdef const int* totals = histogram.total
    cdef const Counts* differences = histogram.difference
    cdef Counts slope = differences[0], level = differences[0]  # The first bin is always empty.
    cdef Reals sums[2]
    cdef int total_slope = 0, total = 0
    cdef Py_ssize_t slot, first = MARGIN, last = MARGIN + bins - 1
    sums[0] = sums[1] = odd_lanes(level)
    if spread == 1:
        for slot in range(first, last + 1):
            add_term(sums, differences[slot], totals[slot])
    else:
        while totals[first] == 0:
            first += 1
        while totals[last] == 0:
            last -= 1
        # Summing second differences twice smooths with a triangle, at one cost for any width.
        for slot in range(first, last + 2 * spread - 1):
            total_slope += totals[slot] - 2 * totals[slot - spread] + totals[slot - 2 * spread]
            total += total_slope
            slope += (
                differences[slot] - 2 * differences[slot - spread] + differences[slot - 2 * spread]
            )
            level += slope
            add_term(sums, level, total)
    (<Reals*>chi2)[0], (<Reals*>chi2)[1] = sums[0], sums[1]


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
                    out[side, y, x] = chi2[side // 2 + side % 2 * (SIDES // 2)]
                add(
                    &histogram, &labels[y + pad, x + pad], &step_offsets[0], &step_weights[0, 0],
                    step_offsets.shape[0],
                )
