"""Linking edge points into chains, and removing chains that run along better ones."""

import numpy as np

from libc.math cimport fabsf

from rimline._geometry cimport norm

cdef enum:
    MARGIN = 4  # Rasters are padded, so that a neighbourhood needs no bounds test.
    DROPPED = 0
    KEPT = 1
    JUNCTION = 2

cdef float LEAST_AGREEMENT = 0.6  # The cosine of the sharpest turn between linked points.


cdef inline int* cell_of(int[:, ::1] raster, const float[:, ::1] points, int i) noexcept nogil:
    cdef int row = min(max(<int>points[i, 1], 0), raster.shape[0] - 2 * MARGIN - 1)
    cdef int column = min(max(<int>points[i, 0], 0), raster.shape[1] - 2 * MARGIN - 1)
    return &raster[row + MARGIN, column + MARGIN]


cdef int follow(const float[:, ::1] points, const float[:, ::1] normals, int[:, ::1] free,
                int at, float sense, int* chain) noexcept nogil:
    """Append the free points that continue from one in one sense, and return their number."""
    cdef int row, column, other, best, count = 0
    cdef float ux = -sense * normals[at, 1], uy = sense * normals[at, 0]
    cdef float dx, dy, ahead, aside, agreement, cost, least
    cdef int* centre
    while True:
        best, least, centre = -1, 4, cell_of(free, points, at)
        for row in range(-2, 3):
            for column in range(-2, 3):
                other = centre[row * free.shape[1] + column]
                if other < 0:
                    continue
                dx, dy = points[other, 0] - points[at, 0], points[other, 1] - points[at, 1]
                ahead, aside = dx * ux + dy * uy, fabsf(dx * uy - dy * ux)
                agreement = fabsf(ux * normals[other, 1] - uy * normals[other, 0])
                cost = ahead + 2 * aside + 2 * (1 - agreement)
                if ahead > aside and agreement > LEAST_AGREEMENT and cost < least:
                    best, least = other, cost
        if best < 0:
            return count
        cell_of(free, points, best)[0] = -1
        sense = 1 if uy * normals[best, 0] - ux * normals[best, 1] > 0 else -1
        at, ux, uy = best, -sense * normals[best, 1], sense * normals[best, 0]
        chain[count] = at
        count += 1


def link(const float[:, ::1] points, const float[:, ::1] normals, int height, int width,
         int fewest):
    """Chains of at least `fewest` points, as point indices and offsets. Early points go first."""
    cdef int i, j, back, count, chains = 0, n = points.shape[0]
    cdef int[:, ::1] free = np.full((height + 2 * MARGIN, width + 2 * MARGIN), -1, np.int32)
    order_array, offsets_array = np.empty(n + 1, np.int32), np.zeros(n + 1, np.int32)
    cdef int[::1] order = order_array, offsets = offsets_array
    cdef int* chain
    with nogil:
        for i in range(n - 1, -1, -1):
            cell_of(free, points, i)[0] = i
        for i in range(n):
            if cell_of(free, points, i)[0] != i:
                continue
            cell_of(free, points, i)[0] = -1
            chain = &order[offsets[chains]]
            back = follow(points, normals, free, i, -1, chain)
            for j in range(back // 2):
                chain[j], chain[back - 1 - j] = chain[back - 1 - j], chain[j]
            chain[back] = i
            count = back + 1 + follow(points, normals, free, i, 1, chain + back + 1)
            if count >= fewest:
                offsets[chains + 1] = offsets[chains] + count
                chains += 1
    return order_array[:offsets[chains]], offsets_array[:chains + 1]


cdef inline int closest(const float[:, ::1] points, int[:, ::1] taken, int i,
                        float reach) noexcept nogil:
    cdef int row, column, other, best = -1, cells = min(<int>(reach + 0.75), MARGIN)
    cdef const int* centre = cell_of(taken, points, i)
    cdef float distance
    for row in range(-cells, cells + 1):
        for column in range(-cells, cells + 1):
            other = centre[row * taken.shape[1] + column]
            if other >= 0:
                distance = norm(points[other, 0] - points[i, 0], points[other, 1] - points[i, 1])
                if distance < reach:
                    best, reach = other, distance
    return best


def thin_out(const float[:, ::1] points, const int[::1] offsets, int height, int width,
             float clearance):
    """Cut chains where they come within `clearance` of earlier ones, or where later ones join.

    Returns a (first, end) pair of point indices for each piece. Cutting at junctions lets the
    search leave a chain exactly where another branches off.
    """
    cdef int chain, i, first, last, joined, count = 0, n = points.shape[0]
    cdef int[:, ::1] taken = np.full((height + 2 * MARGIN, width + 2 * MARGIN), -1, np.int32)
    cdef unsigned char[::1] state = np.empty(n, np.uint8)
    pieces_array = np.empty((n, 2), np.int32)
    cdef int[:, ::1] pieces = pieces_array
    with nogil:
        for chain in range(offsets.shape[0] - 1):
            first, last = offsets[chain], offsets[chain + 1] - 1
            for i in range(first, last + 1):
                state[i] = KEPT if closest(points, taken, i, clearance) < 0 else DROPPED
            for i in range(first, last + 1):
                if state[i] and (i == first or not state[i - 1]) != (i == last or not state[i + 1]):
                    joined = closest(points, taken, i, MARGIN)
                    if joined >= 0:
                        state[joined] = JUNCTION
            for i in range(first, last + 1):
                if state[i]:
                    cell_of(taken, points, i)[0] = i
        for chain in range(offsets.shape[0] - 1):
            first = offsets[chain]
            for i in range(first, offsets[chain + 1] + 1):
                if i == offsets[chain + 1] or state[i] == DROPPED or (
                        state[i] == JUNCTION and i - first >= 3):
                    if i > first:
                        pieces[count, 0], pieces[count, 1] = first, i
                        count += 1
                    first = i + (i < offsets[chain + 1] and state[i] == DROPPED)
    return pieces_array[:count]
