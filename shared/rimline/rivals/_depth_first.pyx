"""Estrada and Jepson's depth-first search for closed, simple, compact contours."""

import numpy as np

from libc.math cimport fabsf, powf

from rimline._geometry cimport Segment, norm, touch

cdef enum:
    DEEPEST = 256  # Tangents in a path.
    SLOTS = 4093  # For loops, by a hash of the bounding box.


cdef struct Point:
    float x, y


cdef inline float turn(Point a, Point b, Point c) noexcept nogil:
    return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x)


cdef float area(const Point* points, int count) noexcept nogil:
    cdef float twice = 0
    cdef int i
    for i in range(2, count):
        twice += turn(points[0], points[i - 1], points[i])
    return fabsf(twice) / 2


cdef float hull_area(const Point* points, int count) noexcept nogil:
    """Of a chain that does not cross itself, by Melkman's double-ended queue."""
    cdef Point hull[4 * DEEPEST + 2]
    cdef int i, low = count, high = count + 2
    cdef Point p
    hull[low], hull[low + 1], hull[high] = points[1], points[0], points[1]
    for i in range(2, count):
        p = points[i]
        if turn(hull[low], hull[low + 1], p) > 0 and turn(hull[high - 1], hull[high], p) > 0:
            continue
        while high - low > 1 and turn(hull[low], hull[low + 1], p) <= 0:
            low += 1
        while high - low > 1 and turn(hull[high - 1], hull[high], p) <= 0:
            high -= 1
        low, high = low - 1, high + 1
        hull[low] = hull[high] = p
    return area(&hull[low], high - low)


cdef class Search:
    cdef const Segment* ends
    cdef const float[:, ::1] rows
    cdef const int[:, ::1] links
    cdef int[::1] depths, counts
    cdef unsigned char[::1] visited
    cdef int[:, ::1] loops
    cdef float[::1] qualities
    cdef int path[DEEPEST]
    cdef Point points[2 * DEEPEST]
    cdef long long work
    cdef float compactness, least_area, picture, cell

    def __init__(self, ends, links, compactness, least_area, picture, cell):
        self.rows, self.links = ends, links
        self.ends = <const Segment*>&self.rows[0, 0]
        self.compactness, self.least_area = compactness, least_area
        self.picture, self.cell = picture, cell
        self.depths = np.full(len(ends) // 2, -1, np.int32)
        self.visited = np.empty(len(ends), np.uint8)
        self.loops, self.counts = np.empty((SLOTS, DEEPEST), np.int32), np.zeros(SLOTS, np.int32)
        self.qualities = np.zeros(SLOTS, np.float32)

    def run(self, long long work):
        """Search from each node in turn, until about `work` segments have been looked at.

        One search passes a node once. Other ways to it would mostly give near-duplicates.
        """
        cdef int seed
        self.work = work
        with nogil:
            for seed in range(self.rows.shape[0]):
                self.visited[:] = False
                self.extend(seed, 0)

    def best(self, count):
        """The best loops, as their nodes and their quality."""
        loops, counts, qualities = map(np.asarray, (self.loops, self.counts, self.qualities))
        order = np.argsort(-qualities, kind="stable")[:count]
        return [(loops[i, :counts[i]], float(qualities[i])) for i in order if counts[i]]

    cdef void extend(self, int node, int depth) noexcept nogil:
        cdef int column, other, earlier, count = 2 * depth + 2
        self.work -= count
        self.path[depth] = node
        self.points[count - 2] = Point(self.ends[node].x0, self.ends[node].y0)
        self.points[count - 1] = Point(self.ends[node].x1, self.ends[node].y1)
        if self.work < 0 or (depth and self.tangled(count)):
            return
        self.visited[node] = True
        self.depths[node // 2] = depth
        for column in range(self.links.shape[1]):
            other = self.links[node, column]
            if other < 0:
                break
            earlier = self.depths[other // 2]
            if earlier >= 0:
                if self.path[earlier] == other and earlier + 2 <= depth:
                    self.close(earlier, depth + 1 - earlier)
            elif not self.visited[other] and depth + 1 < DEEPEST:
                self.extend(other, depth + 1)
        self.depths[node // 2] = -1

    cdef bint crosses(self, Point a, Point b, int first, int last) noexcept nogil:
        """Whether a segment touches the path between two of its points."""
        cdef Segment segment = Segment(a.x, a.y, b.x, b.y)
        cdef int i
        for i in range(first, last):
            if touch(&segment, <const Segment*>&self.points[i]):
                return True
        return False

    cdef bint tangled(self, int count) noexcept nogil:
        """Whether the last gap and tangent cross the path, or leave it too far from convex."""
        cdef Point* p = self.points
        cdef bint joined = p[count - 3].x == p[count - 2].x and p[count - 3].y == p[count - 2].y
        if self.crosses(p[count - 3], p[count - 2], 0, count - 4):
            return True
        if self.crosses(p[count - 2], p[count - 1], 0, count - 3 - joined):
            return True
        # Any short path may waver. The least area allows for that.
        return area(p, count) + self.least_area < self.compactness * hull_area(p, count)

    cdef void close(self, int first, int count) noexcept nogil:
        """Keep a loop, if it is the best yet with about its bounding box.

        Its quality grows with the share of it on tangents, its compactness and its size.
        """
        cdef const Point* p = &self.points[2 * first]
        cdef int i, slot, size = 2 * count
        cdef float inside = area(p, size), filled, covered = 0, gaps = 0, quality
        cdef Point low = p[0], high = p[0]
        self.work -= size
        if inside < self.least_area:
            return
        filled = inside / hull_area(p, size)
        if filled < self.compactness:
            return
        for i in range(0, size, 2):
            covered += norm(p[i + 1].x - p[i].x, p[i + 1].y - p[i].y)
            gaps += norm(p[(i + 2) % size].x - p[i + 1].x, p[(i + 2) % size].y - p[i + 1].y)
            low = Point(min(low.x, p[i].x), min(low.y, p[i].y))
            high = Point(max(high.x, p[i].x), max(high.y, p[i].y))
        quality = (covered / (covered + gaps)) ** 2 * filled * powf(inside / self.picture, 0.4)
        slot = 0
        for i in range(2):
            slot = (slot * 61 + <int>((high.x if i else low.x) / self.cell)) % SLOTS
            slot = (slot * 61 + <int>((high.y if i else low.y) / self.cell)) % SLOTS
        if quality <= self.qualities[slot]:
            return
        if not self.crosses(p[size - 1], p[0], 2 * first + 1, 2 * first + size - 2):
            self.qualities[slot], self.counts[slot] = quality, count
            for i in range(count):
                self.loops[slot, i] = self.path[first + i]
