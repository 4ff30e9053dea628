"""Measurements of closed curves, given as the two arrays of `Curves`."""

import numpy as np

from libc.math cimport ceilf
from libc.stdint cimport uint64_t

from rimline._geometry cimport norm

cdef enum:
    SIDE = 64  # One machine word holds a row of a raster.

GRID = SIDE


def resample(const float[:, ::1] points, const int[::1] offsets, int count):
    """`count` evenly spaced points on each curve (n, count, 2), and the curves' lengths."""
    cdef Py_ssize_t curve, i, j, sample, first, last, n = offsets.shape[0] - 1
    samples_array, lengths_array = np.zeros((n, count, 2), np.float32), np.zeros(n, np.float32)
    cdef float[:, :, ::1] samples = samples_array
    cdef float[::1] lengths = lengths_array
    cdef double total, walked, spacing
    cdef float dx, dy, step, part
    with nogil:
        for curve in range(n):
            first, last, total = offsets[curve], offsets[curve + 1] - 1, 0
            for i in range(first, last + 1):
                j = first if i == last else i + 1
                total += norm(points[j, 0] - points[i, 0], points[j, 1] - points[i, 1])
            lengths[curve], spacing, walked, sample = total, total / count, 0, 0
            for i in range(first, last + 1):
                j = first if i == last else i + 1
                dx, dy = points[j, 0] - points[i, 0], points[j, 1] - points[i, 1]
                step = norm(dx, dy)
                while sample < count and sample * spacing < walked + step:
                    part = (sample * spacing - walked) / step
                    samples[curve, sample, 0] = points[i, 0] + part * dx
                    samples[curve, sample, 1] = points[i, 1] + part * dy
                    sample += 1
                walked += step
    return samples_array, lengths_array


def scan(const float[:, ::1] points, const int[::1] offsets, const float[:, :, ::1] running):
    """Each curve's region as a bit raster (n, GRID), and the sums of some planes over it (n, k).

    The curves are clockwise, in cells of a GRID × GRID raster. `running` (GRID, GRID + 1, k)
    holds the planes' running sums along each row. By Green's theorem, a region's sum is theirs
    where the curve leaves a row less theirs where it enters.
    """
    cdef Py_ssize_t curve, i, j, k, row, cell, n = offsets.shape[0] - 1, planes = running.shape[2]
    rasters_array, sums_array = np.zeros((n, SIDE), np.uint64), np.zeros((n, planes), np.float32)
    cdef uint64_t[:, ::1] rasters = rasters_array
    cdef float[:, ::1] sums = sums_array
    cdef float y0, y1, x, sign, left, right
    with nogil:
        for curve in range(n):
            j = offsets[curve + 1] - 1
            for i in range(offsets[curve], offsets[curve + 1]):
                y0, y1 = points[j, 1], points[i, 1]
                sign = 1 if y1 > y0 else -1
                for row in range(max(<int>ceilf(min(y0, y1) - 0.5), 0),
                                 min(<int>ceilf(max(y0, y1) - 0.5), SIDE)):
                    x = points[j, 0] + (points[i, 0] - points[j, 0]) * (row + 0.5 - y0) / (y1 - y0)
                    x = min(max(x, 0), SIDE)
                    if x < SIDE - 0.5:
                        rasters[curve, row] ^= ~(<uint64_t>0) << <int>(x + 0.5)
                    cell = min(<int>x, SIDE - 1)
                    right = sign * (x - cell)
                    left = sign - right
                    for k in range(planes):
                        sums[curve, k] += (left * running[row, cell, k]
                                           + right * running[row, cell + 1, k])
                j = i
    return rasters_array, sums_array


cdef inline int common_cells(const uint64_t* a, const uint64_t* b, int first,
                             int last) noexcept nogil:
    """A population count by shifts and adds, which vectorizes on every processor."""
    cdef uint64_t word, total = 0
    cdef int row
    for row in range(first, last):
        word = a[row] & b[row]
        word -= (word >> 1) & 0x5555555555555555ULL
        word = (word & 0x3333333333333333ULL) + ((word >> 2) & 0x3333333333333333ULL)
        word = (word + (word >> 4)) & 0x0F0F0F0F0F0F0F0FULL
        total += (word + (word >> 8)) & 0x00FF00FF00FF00FFULL
    return (total * 0x0001000100010001ULL) >> 48


def intersections(const uint64_t[:, ::1] rasters):
    """The number of cells that each pair of bit rasters shares (n, n)."""
    cdef Py_ssize_t i, j, n = rasters.shape[0]
    cdef int first, last
    shared_array = np.empty((n, n), np.float32)
    cdef float[:, ::1] shared = shared_array
    with nogil:
        for i in range(n):
            first, last = 0, SIDE
            while first < last and not rasters[i, first]:
                first += 1
            while first < last and not rasters[i, last - 1]:
                last -= 1
            for j in range(i + 1):
                shared[i, j] = common_cells(&rasters[i, 0], &rasters[j, 0], first, last)
                shared[j, i] = shared[i, j]
    return shared_array
