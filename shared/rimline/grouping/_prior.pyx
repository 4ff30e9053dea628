"""How nodes lie against a closed curve."""

import numpy as np

from libc.math cimport fabsf, sqrtf

from rimline._geometry cimport Box, Segment, angle, box_of, norm, overlap, union_of

cdef enum:
    BLOCK = 8  # Pieces of the curve whose bounding box is tested at once.


def project(const float[:, ::1] ends, const float[:, ::1] curve, float reach):
    """Match each node's middle to the nearest piece of the curve that runs its way.

    Returns the indices of the nodes within `reach` pixels; for those, rows of distance in pixels,
    angle in right angles, and the positions of tail and head along the curve; and its length.
    """
    cdef Py_ssize_t i, j, block, best, found = 0, n = ends.shape[0], count = curve.shape[0]
    cdef Py_ssize_t blocks = (count + BLOCK - 1) // BLOCK
    nodes_array, matches_array = np.empty(n, np.intp), np.empty((4, n), np.float32)
    cdef Py_ssize_t[::1] nodes = nodes_array
    cdef float[:, ::1] matches = matches_array
    cdef float[:, ::1] pieces = np.empty((count, 4), np.float32)  # Direction, length, position.
    cdef float[:, ::1] bounds = np.empty((blocks + 1, 4), np.float32)
    cdef Box* boxes = <Box*>&bounds[0, 0]
    cdef bint nearer
    cdef Box around
    cdef Segment piece
    cdef float x, y, dx, dy, px, py, along, least, squared, position = 0, walked = 0, length
    with nogil:
        for j in range(count):
            i = (j + 1) % count
            piece = Segment(curve[j, 0], curve[j, 1], curve[i, 0], curve[i, 1])
            dx, dy = piece.x1 - piece.x0, piece.y1 - piece.y0
            length = max(norm(dx, dy), <float>1e-6)
            pieces[j, 0], pieces[j, 1] = dx / length, dy / length
            pieces[j, 2], pieces[j, 3] = length, walked
            walked += length
            around = box_of(&piece)
            boxes[j // BLOCK] = union_of(boxes[j // BLOCK], around) if j % BLOCK else around
            boxes[blocks] = union_of(boxes[blocks], around) if j else around
        for i in range(n):
            dx, dy = (ends[i, 2] - ends[i, 0]) / 2, (ends[i, 3] - ends[i, 1]) / 2
            x, y, best, least = ends[i, 0] + dx, ends[i, 1] + dy, -1, reach * reach
            around = Box(x - reach, y - reach, x + reach, y + reach)
            if not overlap(boxes[blocks], around):
                continue
            for block in range(blocks):
                if not overlap(boxes[block], around):
                    continue
                for j in range(block * BLOCK, min((block + 1) * BLOCK, count)):
                    px, py = x - curve[j, 0], y - curve[j, 1]
                    along = min(max(px * pieces[j, 0] + py * pieces[j, 1], 0), pieces[j, 2])
                    px, py = px - along * pieces[j, 0], py - along * pieces[j, 1]
                    squared = px * px + py * py
                    # Selects in place of branches, which could not be predicted here.
                    nearer = (squared < least) & (dx * pieces[j, 0] + dy * pieces[j, 1] > 0)
                    least, best = squared if nearer else least, j if nearer else best
                    position = pieces[j, 3] + along if nearer else position
            if best >= 0:
                along = dx * pieces[best, 0] + dy * pieces[best, 1]
                if position < along:
                    position += walked
                nodes[found] = i
                matches[0, found] = sqrtf(least)
                matches[1, found] = 2 * fabsf(angle(dx * pieces[best, 1] - dy * pieces[best, 0],
                                                    along))
                matches[2, found], matches[3, found] = position - along, position + along
                found += 1
    return nodes_array[:found], matches_array[:, :found], walked
