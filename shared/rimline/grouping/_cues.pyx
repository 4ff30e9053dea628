"""Reading maps along lines, and likelihood ratios from tables."""

import numpy as np

from rimline._geometry cimport norm

cdef enum:
    PLANES = 4


cdef inline void add_sample(const float[:, :, ::1] planes, float x, float y, float weight,
                            float* total) noexcept nogil:
    """Add the bilinear value at a point, where pixel centres lie at halves."""
    cdef int k, height = planes.shape[0], width = planes.shape[1]
    x, y = min(max(x - <float>0.5, 0), width - 1), min(max(y - <float>0.5, 0), height - 1)
    cdef int column = <int>x, row = <int>y
    cdef float fx = x - column, fy = y - row, upper, lower
    cdef const float* top = &planes[row, column, 0]
    cdef const float* bottom = &planes[min(row + 1, height - 1), column, 0]
    cdef int right = PLANES if column + 1 < width else 0
    cdef float[PLANES] value
    for k in range(PLANES):
        upper = top[k] + fx * (top[right + k] - top[k])
        lower = bottom[k] + fx * (bottom[right + k] - bottom[k])
        value[k] = weight * (upper + fy * (lower - upper))
    for k in range(PLANES):
        total[k] += value[k]


def profiles(const float[:, :, ::1] planes, const float[:, ::1] ends, float offset, int samples):
    """The means of four planes (h, w, 4) on each segment, to its right and to its left.

    The result is (3, 4, n). On the screen, the right of a clockwise contour is its inside.
    """
    cdef Py_ssize_t i, k, side, sample, n = ends.shape[0]
    means_array = np.empty((3, PLANES, n), np.float32)
    cdef float[:, :, ::1] means = means_array
    cdef float[3] sides = [0, offset, -offset]
    cdef float[PLANES] total
    cdef float dx, dy, along, aside, inverse, weight = 1.0 / samples
    with nogil:
        for i in range(n):
            dx, dy = ends[i, 2] - ends[i, 0], ends[i, 3] - ends[i, 1]
            inverse = 1 / max(norm(dx, dy), <float>1e-6)
            for side in range(3):
                aside = sides[side] * inverse
                for k in range(PLANES):
                    total[k] = 0
                for sample in range(samples):
                    along = (sample + <float>0.5) * weight
                    add_sample(planes, ends[i, 0] + along * dx - aside * dy,
                               ends[i, 1] + along * dy + aside * dx, weight, total)
                for k in range(PLANES):
                    means[side, k, i] = total[k]
    return means_array


def look_up(const float[:, ::1] tables, const float[:, ::1] cues, float start):
    """`start` plus each cue's table (k, knots), interpolated at its values (k, n) in [0, 1]."""
    cdef Py_ssize_t k, i, knot, last = tables.shape[1] - 1
    totals_array = np.full(cues.shape[1], start, np.float32)
    cdef float[::1] totals = totals_array
    cdef float place
    with nogil:
        for k in range(tables.shape[0]):
            for i in range(cues.shape[1]):
                place = min(max(cues[k, i], 0), 1) * last
                knot = min(max(<int>place, 0), last - 1)
                totals[i] += (tables[k, knot]
                              + (place - knot) * (tables[k, knot + 1] - tables[k, knot]))
    return totals_array
