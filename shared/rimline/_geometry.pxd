"""Plane geometry that several kernels share."""

from libc.math cimport fabsf, sqrtf


cdef struct Segment:
    float x0, y0, x1, y1

cdef struct Box:
    float left, top, right, bottom


cdef inline float norm(float x, float y) noexcept nogil:
    return sqrtf(x * x + y * y)


cdef inline float angle(float y, float x) noexcept nogil:
    """atan2 in half turns, from -1 to 1, to within 0.002."""
    cdef float across = fabsf(y), along = fabsf(x)
    cdef float slope = min(across, along) / (max(across, along) + <float>1e-12)
    cdef float turn = slope * (<float>0.25 + <float>0.0869 * (1 - slope))
    turn = <float>0.5 - turn if across > along else turn
    turn = 1 - turn if x < 0 else turn
    return -turn if y < 0 else turn


cdef inline Box box_of(const Segment* s) noexcept nogil:
    return Box(min(s.x0, s.x1), min(s.y0, s.y1), max(s.x0, s.x1), max(s.y0, s.y1))


cdef inline Box union_of(Box a, Box b) noexcept nogil:
    return Box(min(a.left, b.left), min(a.top, b.top),
               max(a.right, b.right), max(a.bottom, b.bottom))


cdef inline bint overlap(Box a, Box b) noexcept nogil:
    return (a.left <= b.right) & (b.left <= a.right) & (a.top <= b.bottom) & (b.top <= a.bottom)


cdef inline bint straddles(const Segment* line, const Segment* s) noexcept nogil:
    cdef double dx = <double>line.x1 - line.x0, dy = <double>line.y1 - line.y0
    return ((dx * (<double>s.y0 - line.y0) - dy * (<double>s.x0 - line.x0))
            * (dx * (<double>s.y1 - line.y0) - dy * (<double>s.x1 - line.x0))) <= 0


cdef inline bint touch(const Segment* a, const Segment* b) noexcept nogil:
    """Whether two segments have any point in common."""
    return overlap(box_of(a), box_of(b)) and straddles(a, b) and straddles(b, a)
