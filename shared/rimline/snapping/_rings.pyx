"""Work on closed curves of closely spaced points, given as the two arrays of `Curves`."""

import numpy as np

from rimline._geometry cimport Box, Segment, box_of, norm, overlap, touch, union_of

cdef enum:
    BLOCK = 8


def subdivide(const float[:, ::1] points, const int[::1] offsets, float spacing):
    """The curves with points about `spacing` apart, and the outward unit normal at each.

    Each side is cut into equal pieces, so curves that share a side share its points.
    """
    cdef Py_ssize_t curve, i, j, piece, pieces, first, count = 0, room = len(points)
    cdef float dx, dy, x, y
    for curve in range(len(offsets) - 1):
        for i in range(offsets[curve], offsets[curve + 1]):
            j = i + 1 if i + 1 < offsets[curve + 1] else offsets[curve]
            room += <int>(norm(points[j, 0] - points[i, 0], points[j, 1] - points[i, 1]) / spacing)
    dense_array, normals_array = np.empty((2, room, 2), np.float32)
    starts_array = np.zeros(len(offsets), np.int32)
    cdef float[:, ::1] dense = dense_array, normals = normals_array
    cdef int[::1] starts = starts_array
    with nogil:
        for curve in range(offsets.shape[0] - 1):
            first = count
            for i in range(offsets[curve], offsets[curve + 1]):
                j = i + 1 if i + 1 < offsets[curve + 1] else offsets[curve]
                dx, dy = points[j, 0] - points[i, 0], points[j, 1] - points[i, 1]
                pieces = max(<int>(norm(dx, dy) / spacing + <float>0.5), 1)
                for piece in range(pieces):
                    x, y = points[i, 0] + piece * dx / pieces, points[i, 1] + piece * dy / pieces
                    if count == first or (
                        norm(x - dense[count - 1, 0], y - dense[count - 1, 1]) > spacing / 3
                    ):
                        dense[count, 0], dense[count, 1] = x, y
                        count += 1
            if count > first + 1 and norm(dense[first, 0] - dense[count - 1, 0],
                                          dense[first, 1] - dense[count - 1, 1]) <= spacing / 3:
                count -= 1
            starts[curve + 1] = count
            for i in range(first, count):
                piece, j = i - 1 if i > first else count - 1, i + 1 if i + 1 < count else first
                dx, dy = dense[j, 0] - dense[piece, 0], dense[j, 1] - dense[piece, 1]
                x = norm(dx, dy) + <float>1e-9
                normals[i, 0], normals[i, 1] = dy / x, -dx / x
    return dense_array[:count], starts_array, normals_array[:count]


def tour(const float[:, ::1] points, const int[::1] offsets, const float[:, ::1] normals,
         int height, int width, int reach):
    """One walk along all the curves that takes a shared stretch only once.

    Returns the points in the walk's order, and each point's place in the walk. That place has the
    point itself or its twin on an earlier curve, with `reach` of its neighbours on either side.
    """
    cdef Py_ssize_t curve, i, k, first, n, twin, due, count = 0
    cdef int[:, ::1] seen = np.full((height + 1, width + 1), -1, np.int32)
    walk_array = np.empty(len(points) + 2 * reach * len(offsets), np.int32)
    places_array = np.empty(len(points), np.int32)
    cdef int[::1] walk = walk_array, places = places_array
    cdef int* cell
    with nogil:
        for curve in range(offsets.shape[0] - 1):
            first, n, due = offsets[curve], offsets[curve + 1] - offsets[curve], -reach
            for i in range(n):
                k = first + i
                cell = &seen[min(max(<int>points[k, 1], 0), height),
                             min(max(<int>points[k, 0], 0), width)]
                twin = cell[0]
                if (twin >= 0 and points[twin, 0] == points[k, 0]
                        and points[twin, 1] == points[k, 1]
                        and normals[twin, 0] * normals[k, 0]
                        + normals[twin, 1] * normals[k, 1] > 0.9):
                    places[k] = places[twin]
                    continue
                cell[0], due = k, max(due, i - reach)
                while due <= i + reach:
                    walk[count] = first + (due + reach * n) % n
                    count, due = count + 1, due + 1
                places[k] = count - 1 - reach
    return walk_array[:count], places_array


cdef inline Segment side(const float[:, ::1] ring, Py_ssize_t i) noexcept nogil:
    cdef Py_ssize_t j = i + 1 if i + 1 < ring.shape[0] else 0
    return Segment(ring[i, 0], ring[i, 1], ring[j, 0], ring[j, 1])


cdef bint retreat(const float[:, ::1] before, float[:, ::1] after, float keep,
                  Box* boxes) noexcept nogil:
    """Keep only a share of the moves that made two sides touch. Returns whether any did.

    `boxes` has room for the bounds of each BLOCK sides.
    """
    cdef Py_ssize_t i, j, block, other, corner, k, n = after.shape[0]
    cdef Segment a, b
    cdef bint touched = False
    for i in range(n):
        a = side(after, i)
        boxes[i // BLOCK] = union_of(boxes[i // BLOCK], box_of(&a)) if i % BLOCK else box_of(&a)
    for block in range((n + BLOCK - 1) // BLOCK):
        for other in range(block + 1):
            if not overlap(boxes[block], boxes[other]):
                continue
            for i in range(block * BLOCK, min((block + 1) * BLOCK, n)):
                a = side(after, i)
                if not overlap(box_of(&a), boxes[other]):
                    continue
                for j in range(other * BLOCK, min((other + 1) * BLOCK, i - 1)):
                    b = side(after, j)
                    if i - j < n - 1 and touch(&a, &b):
                        touched = True
                        for corner in range(4):
                            k = ((i if corner < 2 else j) + corner % 2) % n
                            after[k, 0] = before[k, 0] + keep * (after[k, 0] - before[k, 0])
                            after[k, 1] = before[k, 1] + keep * (after[k, 1] - before[k, 1])
    return touched


def untangle(const float[:, ::1] before, float[:, ::1] after, const int[::1] offsets):
    """Draw moved points back, in place, wherever their curve has come to touch itself.

    Returns which curves are simple now.
    """
    cdef Py_ssize_t curve, attempt, first, last
    simple_array = np.zeros(len(offsets) - 1, np.uint8)
    cdef unsigned char[::1] simple = simple_array
    cdef float[:, ::1] boxes = np.empty((len(after) // BLOCK + 1, 4), np.float32)
    cdef float keep
    with nogil:
        for curve in range(simple.shape[0]):
            first, last = offsets[curve], offsets[curve + 1]
            for attempt in range(6):
                keep = 0.4 if attempt == 0 else 0
                if not retreat(before[first:last], after[first:last], keep, <Box*>&boxes[0, 0]):
                    simple[curve] = last - first >= 3
                    break
    return simple_array.view(bool)
