"""Greedy fitting of line segments to chains of points."""

import numpy as np

from libc.math cimport fabsf

from rimline._geometry cimport Segment, norm


cdef inline bint straight(const float[:, ::1] points, int first, int last, float tolerance,
                          float longest) noexcept nogil:
    cdef float x = points[first, 0], y = points[first, 1]
    cdef float dx = points[last, 0] - x, dy = points[last, 1] - y, length = norm(dx, dy)
    cdef int i
    for i in range(first + 1, last):
        if fabsf((points[i, 0] - x) * dy - (points[i, 1] - y) * dx) > tolerance * length:
            return False
    return length <= longest


cdef inline Segment centred_chord(const float[:, ::1] points, int first, int last) noexcept nogil:
    """The chord, moved sideways to the points' mean so that it does not cut inside a curve."""
    cdef Segment s = Segment(points[first, 0], points[first, 1], points[last, 0], points[last, 1])
    cdef float dx = s.x1 - s.x0, dy = s.y1 - s.y0, shift = 0
    cdef int i
    for i in range(first + 1, last):
        shift += (points[i, 0] - s.x0) * dy - (points[i, 1] - s.y0) * dx
    shift /= (last - first + 1) * max(dx * dx + dy * dy, <float>1e-6)
    return Segment(s.x0 + shift * dy, s.y0 - shift * dx, s.x1 + shift * dy, s.y1 - shift * dx)


def fit(const float[:, ::1] points, const int[:, ::1] pieces, float tolerance, float shortest,
        float longest):
    """Segments (n, 4), each as long as it can be with its points within `tolerance`."""
    cdef int piece, first, last, end, count = 0
    segments_array = np.empty((points.shape[0] // 2 + 1, 4), np.float32)
    cdef float[:, ::1] segments = segments_array
    cdef Segment s
    with nogil:
        for piece in range(pieces.shape[0]):
            first, end = pieces[piece, 0], pieces[piece, 1]
            while first + 1 < end:
                last = first + 1
                while last + 1 < end and straight(points, first, last + 1, tolerance, longest):
                    last += 1
                if last + 2 == end and last - first > 1:  # Leave no point over on its own.
                    last -= 1
                s = centred_chord(points, first, last)
                if norm(s.x1 - s.x0, s.y1 - s.y0) >= shortest:
                    (<Segment*>&segments[count, 0])[0] = s
                    count += 1
                first = last + 1
    return segments_array[:count].copy()
