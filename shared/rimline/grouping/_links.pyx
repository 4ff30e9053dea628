"""Which tangents may follow each other, and the binary cues between them.

A node is a tangent in one direction of travel: a row x0 y0 x1 y1 from its tail to its head.
"""

import numpy as np

from libc.math cimport fabsf, sqrtf

from rimline._geometry cimport angle, norm

cdef enum:
    CELL = 6  # Pixels.
    CUES = 5

cdef float LOOK_AHEAD = 2  # Neighbours are sought around a point this far beyond a head.
cdef float LONGEST = 64
LONGEST_GAP = LONGEST


def nearest(const float[:, ::1] ends, const int[::1] tangents, int height, int width, int count,
            float reach):
    """For each node, the `count` nodes whose tails lie nearest ahead (-1 past `reach` pixels)."""
    cdef int n = ends.shape[0], columns = width // CELL + 1, rows = height // CELL + 1
    cells = (np.clip(np.asarray(ends[:, 1]) // CELL, 0, rows - 1) * columns
             + np.clip(np.asarray(ends[:, 0]) // CELL, 0, columns - 1)).astype(np.int32)
    by_cell = np.argsort(cells, kind="stable")
    cdef const Py_ssize_t[::1] order = by_cell
    cdef const Py_ssize_t[::1] starts = cells[by_cell].searchsorted(np.arange(rows * columns + 1))
    links_array = np.full((n, count), -1, np.int32)
    cdef int[:, ::1] links = links_array
    cdef float[::1] held = np.empty(count, np.float32)
    cdef Py_ssize_t node, slot, other, row, left, right, at, found
    cdef float x, y, dx, dy, radius, squared
    with nogil:
        for node in range(n):
            dx, dy = ends[node, 2] - ends[node, 0], ends[node, 3] - ends[node, 1]
            x = ends[node, 2] + LOOK_AHEAD * dx / norm(dx, dy)
            y = ends[node, 3] + LOOK_AHEAD * dy / norm(dx, dy)
            found, radius = 0, reach / 4
            # Try half the reach first: it is enough wherever tangents are dense.
            while found < count and radius < reach:
                found, radius = 0, 2 * radius
                left = max(<int>((x - radius) / CELL), 0)
                right = min(<int>((x + radius) / CELL) + 1, columns)
                for row in range(max(<int>((y - radius) / CELL), 0),
                                 min(<int>((y + radius) / CELL) + 1, rows)):
                    for slot in range(starts[row * columns + left], starts[row * columns + right]):
                        other = order[slot]
                        dx, dy = ends[other, 0] - x, ends[other, 1] - y
                        squared, at = dx * dx + dy * dy, found
                        if squared > radius * radius or tangents[other] == tangents[node]:
                            continue
                        while at and held[at - 1] > squared:
                            if at < count:
                                held[at], links[node, at] = held[at - 1], links[node, at - 1]
                            at -= 1
                        if at < count:
                            held[at], links[node, at] = squared, other
                            found = min(found + 1, count)
    return links_array


def following(const float[::1] tails, const float[::1] heads, float perimeter, int count):
    """For each node, the next `count` nodes round a closed curve that start past its middle.

    `tails` is sorted. Both give positions along the curve.
    """
    cdef Py_ssize_t node, step, other, found, n = tails.shape[0]
    links_array = np.full((n, count), -1, np.int32)
    cdef int[:, ::1] links = links_array
    cdef float middle
    with nogil:
        for node in range(n):
            found, middle = 0, (tails[node] + heads[node]) / 2
            for step in range(node + 1, node + n):
                other = step - n if step >= n else step
                if tails[other] + perimeter * (step >= n) >= middle:
                    links[node, found] = other
                    found += 1
                    if found == count:
                        break
    return links_array


def binary_cues(const float[:, ::1] ends, const float[:, ::1] tones, const int[:, ::1] links):
    """Proximity, parallelism, co-circularity, and the changes of brightness and of contrast.

    The result is (5, n, links a node), each from 0 to 1. With a and b the turns onto and off
    the line across the gap, parallelism is |a + b| and co-circularity |b - a|. `tones` (n, 2)
    holds each node's brightness and signed contrast.
    """
    cdef Py_ssize_t i, j, column, n = links.shape[0], count = links.shape[1]
    cues_array = np.ones((CUES, n, count), np.float32)
    cdef float[:, :, ::1] cues = cues_array
    cdef float ux, uy, vx, vy, gx, gy, onto, off
    with nogil:
        for i in range(n):
            ux, uy = ends[i, 2] - ends[i, 0], ends[i, 3] - ends[i, 1]
            for column in range(count):
                j = links[i, column]
                if j < 0:
                    break
                gx, gy = ends[j, 0] - ends[i, 2], ends[j, 1] - ends[i, 3]
                vx, vy = ends[j, 2] - ends[j, 0], ends[j, 3] - ends[j, 1]
                onto = angle(ux * gy - uy * gx, ux * gx + uy * gy)
                off = angle(gx * vy - gy * vx, gx * vx + gy * vy)
                # Square roots spread the small values, where most of the information is.
                cues[0, i, column] = sqrtf(norm(gx, gy) / LONGEST)
                cues[1, i, column] = fabsf(onto + off)
                cues[2, i, column] = fabsf(off - onto) / 2
                cues[3, i, column] = sqrtf(fabsf(tones[i, 0] - tones[j, 0]))
                cues[4, i, column] = sqrtf(fabsf(tones[i, 1] - tones[j, 1]) / 2)
    return cues_array
