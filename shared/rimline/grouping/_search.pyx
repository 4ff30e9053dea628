"""The constructive search of section 4, as a beam over a tree of paths."""

import numpy as np

cimport cython
from libc.math cimport fabs, sqrt
from libc.stdlib cimport calloc, free, malloc, qsort

from rimline._geometry cimport Box, Segment, box_of, norm, overlap, touch, union_of

cdef enum:
    BLOCK = 8  # Steps whose bounding box is tested at once.
    MOST_STEPS = 400000  # The work budget: no run makes more paths than this.
    MOST_LOOPS = 40000
    OPEN = -1
    CROSSED = -2


cdef struct Totals:  # Sums along a path, so that a part's sums are a difference.
    double log_f
    double area  # Twice the signed area.
    double x, y  # Six times the first moments.
    double gaps, length

cdef struct Step:  # A path: its last tangent, the gap before that, and the path before that.
    int parent, node, depth
    int anchor  # The last step of the block before this one.
    Box box  # Around this block, up to here.
    Box own  # Around this gap and tangent.
    Segment gap
    Totals totals  # Up to the tail of this tangent, whose own probability is included.

cdef struct Offer:  # A path's next best continuation.
    double log_f
    int step, choice

cdef struct Loop:
    double quality, area, x, y, gap_share
    int first, last


cdef inline void add_edge(Totals* totals, const Segment* s, bint is_gap) noexcept nogil:
    cdef double cross = <double>s.x0 * s.y1 - <double>s.x1 * s.y0
    cdef double length = norm(s.x1 - s.x0, s.y1 - s.y0)
    totals.area += cross
    totals.x += cross * (<double>s.x0 + s.x1)
    totals.y += cross * (<double>s.y0 + s.y1)
    totals.length += length
    totals.gaps += length * is_gap


cdef inline void sift_down(Offer* heap, int size, int at) noexcept nogil:
    """`heap[size]` must be readable, which spares a branch that could not be predicted."""
    cdef Offer moved = heap[at]
    cdef int child = 2 * at + 1
    while child < size:
        child += (child + 1 < size) & (heap[child + 1].log_f > heap[child].log_f)
        if heap[child].log_f <= moved.log_f:
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = moved


cdef int better_first(const void* left, const void* right) noexcept nogil:
    cdef const Loop* a = <const Loop*>left
    cdef const Loop* b = <const Loop*>right
    if a.quality != b.quality:
        return -1 if a.quality > b.quality else 1
    return a.last - b.last if a.last != b.last else a.first - b.first


cdef inline bint alike(const Loop* a, const Loop* b, double tolerance) noexcept nogil:
    """Near-duplicates agree in area and centre, which costs nothing to compare."""
    return (fabs(a.area - b.area) <= tolerance * a.area
            and fabs(a.x - b.x) + fabs(a.y - b.y) <= tolerance * sqrt(a.area))


@cython.final
cdef class Beam:
    """One run's working memory. `search.search` documents the arguments."""

    cdef const float[:, ::1] ends, gains
    cdef const int[:, ::1] links
    cdef const int[::1] tangents
    cdef int[::1] arrivals
    cdef int width, crowd, step_count, loop_count
    cdef double least_area, longest
    cdef Step* steps
    cdef Offer* heap
    cdef Loop* loops

    def __cinit__(self, ends, tangents, links, gains, int width, int crowd, double least_area,
                  double longest):
        self.ends, self.tangents, self.links, self.gains = ends, tangents, links, gains
        self.width, self.crowd, self.least_area, self.longest = width, crowd, least_area, longest
        self.arrivals = np.zeros(len(ends), np.int32)
        self.steps = <Step*>malloc(
            min(<long>MOST_STEPS + width, <long>width * (len(ends) + 1)) * sizeof(Step))
        self.heap = <Offer*>calloc(width + 1, sizeof(Offer))
        self.loops = <Loop*>malloc(MOST_LOOPS * sizeof(Loop))
        if not (self.steps and self.heap and self.loops):
            raise MemoryError

    def __dealloc__(self):
        free(self.steps)
        free(self.heap)
        free(self.loops)

    cdef inline const Segment* segment(self, int node) noexcept nogil:
        return <const Segment*>&self.ends[node, 0]

    cdef inline int meet(self, int last, int node, const Segment* gap, Box reach) noexcept nogil:
        """Walk a path backwards: is its extension OPEN, CROSSED, or closed at the step returned?"""
        cdef const Segment* tangent = self.segment(node)
        cdef const Segment* other
        cdef const Step* step
        cdef int at = last
        while at >= 0:
            step = &self.steps[at]
            if not overlap(step.box, reach):
                at = step.anchor
                continue
            if overlap(step.own, reach):
                if self.tangents[step.node] == self.tangents[node]:
                    return at if step.node == node else CROSSED
                other = self.segment(step.node)
                if touch(tangent, other) or (at != last and touch(gap, other)):
                    return CROSSED
                if step.parent >= 0 and (touch(gap, &step.gap) or (
                        self.steps[step.parent].node != node and touch(tangent, &step.gap))):
                    return CROSSED
            at = step.parent
        return OPEN

    cdef inline void keep_loop(self, int first, int last, const Totals* end) noexcept nogil:
        cdef const Totals* start = &self.steps[first].totals
        cdef double area = (end.area - start.area) / 2
        cdef int count = self.steps[last].depth - self.steps[first].depth + 1
        if area >= self.least_area and count > 1 and self.loop_count < MOST_LOOPS:
            self.loops[self.loop_count] = Loop(
                (end.log_f - start.log_f) / count, area, (end.x - start.x) / (6 * area),
                (end.y - start.y) / (6 * area),
                (end.gaps - start.gaps) / (end.length - start.length), first, last)
            self.loop_count += 1

    cdef inline bint crowded(self, int node, int depth) noexcept nogil:
        """A node's count starts at depth × crowd, so it needs no reset between depths."""
        return self.arrivals[node] >= (depth + 1) * self.crowd

    cdef inline void extend(self, Offer offer) noexcept nogil:
        cdef const Step* last = &self.steps[offer.step]
        cdef int node = self.links[last.node, offer.choice], depth = last.depth + 1
        if self.crowded(node, depth):
            return
        cdef const Segment* before = self.segment(last.node)
        cdef const Segment* tangent = self.segment(node)
        cdef Segment gap = Segment(before.x1, before.y1, tangent.x0, tangent.y0)
        cdef Box reach = union_of(box_of(&gap), box_of(tangent))
        cdef int met = self.meet(offer.step, node, &gap, reach)
        if met == CROSSED:
            return
        cdef Step* step = &self.steps[self.step_count]
        step.totals = last.totals
        step.totals.log_f = offer.log_f
        add_edge(&step.totals, before, False)
        add_edge(&step.totals, &gap, True)
        if met != OPEN:
            self.keep_loop(met, offer.step, &step.totals)
        elif step.totals.length <= self.longest:
            step.parent, step.node, step.depth, step.gap = offer.step, node, depth, gap
            step.anchor, step.box, step.own = offer.step, reach, reach
            if depth % BLOCK:
                step.anchor, step.box = last.anchor, union_of(step.box, last.box)
            self.arrivals[node] = max(self.arrivals[node], depth * self.crowd) + 1
            self.step_count += 1

    cdef void grow(self, int first) noexcept nogil:
        """Lengthen the paths from step `first` on by a tangent, keeping the `width` best.

        Each path's continuations are sorted, so a heap of one offer a path yields all of them
        in order of F, and only as many are tested as it takes to fill the beam.
        """
        cdef int at, node, size = 0, end = self.step_count, depth = self.steps[first].depth + 1
        cdef Offer* best = self.heap
        for at in range(first, end):
            node = self.steps[at].node
            if self.links[node, 0] >= 0:
                self.heap[size] = Offer(self.steps[at].totals.log_f + self.gains[node, 0], at, 0)
                size += 1
        for at in range(size // 2 - 1, -1, -1):
            sift_down(self.heap, size, at)
        while size and self.step_count - end < self.width:
            self.extend(best[0])
            node = self.steps[best.step].node
            for at in range(best.choice + 1, self.links.shape[1]):
                if self.links[node, at] >= 0 and not self.crowded(self.links[node, at], depth):
                    best.log_f = self.steps[best.step].totals.log_f + self.gains[node, at]
                    best.choice = at
                    break
            else:
                size -= 1
                best[0] = self.heap[size]
            sift_down(self.heap, size, 0)

    def run(self, const Py_ssize_t[::1] seeds, const float[::1] log_p):
        """Grow paths from single tangents until none can be extended."""
        cdef int at, end, first = 0
        cdef const Segment* s
        with nogil:
            self.step_count = min(seeds.shape[0], self.width)
            for at in range(self.step_count):
                s = self.segment(seeds[at])
                self.steps[at] = Step(-1, seeds[at], 0, -1, box_of(s), box_of(s), s[0],
                                      Totals(log_p[seeds[at]], 0, 0, 0, 0, 0))
            while first < self.step_count < MOST_STEPS:
                end = self.step_count
                self.grow(first)
                first = end

    cdef int pick(self, int kept, int count, double tolerance) noexcept nogil:
        """Move the best loops that are unlike the first `kept` up behind those, until `count`."""
        cdef int at, other
        qsort(self.loops + kept, self.loop_count - kept, sizeof(Loop), better_first)
        for at in range(kept, self.loop_count):
            if kept == count:
                break
            for other in range(kept):
                if alike(&self.loops[other], &self.loops[at], tolerance):
                    break
            else:
                self.loops[kept], self.loops[at] = self.loops[at], self.loops[kept]
                kept += 1
        return kept

    def best(self, int count, double tolerance, double variety):
        """Polygons as points and offsets, with each one's log geometric mean and share of gaps."""
        cdef int loop, row, at, kept
        with nogil:
            kept = self.pick(0, count // 2, variety) if variety > tolerance else 0
            kept = self.pick(kept, count, tolerance)
            qsort(self.loops, kept, sizeof(Loop), better_first)
        offsets_array = np.zeros(kept + 1, np.int32)
        measures_array = np.empty((kept, 2), np.float32)
        cdef int[::1] offsets = offsets_array
        cdef float[:, ::1] measures = measures_array
        for loop in range(kept):
            offsets[loop + 1] = offsets[loop] + 2 * (self.steps[self.loops[loop].last].depth + 1
                                                     - self.steps[self.loops[loop].first].depth)
            measures[loop, 0] = self.loops[loop].quality
            measures[loop, 1] = self.loops[loop].gap_share
        points_array = np.empty((offsets[kept], 2), np.float32)
        cdef float[:, ::1] points = points_array
        for loop in range(kept):
            at = self.loops[loop].last
            for row in range(offsets[loop + 1] - 2, offsets[loop] - 2, -2):
                (<Segment*>&points[row, 0])[0] = self.segment(self.steps[at].node)[0]
                at = self.steps[at].parent
        return points_array, offsets_array, measures_array


def best_continuations(const int[:, ::1] links, const float[:, ::1] link_log_p,
                       const float[::1] log_p, int count):
    """Each node's `count` best links (-1 where it has fewer) and what they add to log F."""
    cdef Py_ssize_t node, column, at, held, n = links.shape[0]
    best_array, gains_array = np.full((n, count), -1, np.int32), np.empty((n, count), np.float32)
    cdef int[:, ::1] best = best_array
    cdef float[:, ::1] gains = gains_array
    cdef float gain
    with nogil:
        for node in range(n):
            held = 0
            for column in range(links.shape[1]):
                if links[node, column] < 0:
                    continue
                gain, at = link_log_p[node, column] + log_p[links[node, column]], held
                while at and gains[node, at - 1] < gain:
                    if at < count:
                        best[node, at], gains[node, at] = best[node, at - 1], gains[node, at - 1]
                    at -= 1
                if at < count:
                    best[node, at], gains[node, at] = links[node, column], gain
                    held = min(held + 1, count)
    return best_array, gains_array
