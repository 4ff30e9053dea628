"""A tree of regions: the basins of a boundary map, merged across their weakest borders first."""

import numpy as np

cdef struct Border:
    int a, b
    float total, length, mean


cdef inline int root(int[::1] parents, int at) noexcept nogil:
    while parents[at] != at:
        parents[at] = parents[parents[at]]
        at = parents[at]
    return at


def basins(const float[:, ::1] energy, float floor):
    """Number the pixels by the hollow that they drain to. All is level up to `floor`."""
    cdef int width = energy.shape[1], size = energy.shape[0] * width
    cdef int at, side, other, lowest, count = 0
    cdef const float* level = &energy[0, 0]
    cdef int[::1] parents = np.arange(size, dtype=np.int32)
    labels_array = np.full(size, -1, np.int32)
    cdef int[::1] labels = labels_array
    cdef int[4] around
    with nogil:
        for at in range(size):
            around = [at - (at % width > 0), at - width * (at >= width),
                      at + (at % width < width - 1), at + width * (at + width < size)]
            if level[at] <= floor:
                for side in range(2):
                    if level[around[side]] <= floor:
                        parents[root(parents, at)] = root(parents, around[side])
            else:
                lowest = at
                for side in range(4):
                    lowest = around[side] if level[around[side]] < level[lowest] else lowest
                parents[at] = lowest
        for at in range(size):
            other = root(parents, at)
            if labels[other] < 0:
                labels[other] = count
                count += 1
            labels[at] = labels[other]
    return labels_array.reshape(-1, width), count


cdef int find_borders(const int[:, ::1] labels, const float[:, ::1] energy, Border* borders,
                      int[::1] latest, int[::1] earlier) noexcept nogil:
    """Each basin lists its borders with higher-numbered ones, from `latest` through `earlier`."""
    cdef int row, column, down, a, b, at, count = 0
    for down in range(2):
        for row in range(down, labels.shape[0]):
            for column in range(1 - down, labels.shape[1]):
                a, b = labels[row, column], labels[row - down, column - 1 + down]
                if a == b:
                    continue
                a, b = min(a, b), max(a, b)
                at = latest[a]
                while at >= 0 and borders[at].b != b:
                    at = earlier[at]
                if at < 0:
                    at, borders[count], earlier[count] = count, Border(a, b, 0, 0, 0), latest[a]
                    latest[a] = at
                    count += 1
                borders[at].total += max(energy[row, column], energy[row - down, column - 1 + down])
                borders[at].length += 1
                borders[at].mean = borders[at].total / borders[at].length
    return count


def merge(const int[:, ::1] labels, const float[:, ::1] energy, int leaves):
    """Join the two regions with the least mean energy along their border, until one is left.

    Regions are the basins, then the results of the joins. Returns each region's parent, and the
    energy at which it was joined. The last region is the whole picture and its own parent.
    """
    parents_array = np.arange(2 * leaves - 1, dtype=np.int32)
    strengths_array = np.zeros(2 * leaves - 1, np.float32)
    cdef int[::1] parents = parents_array, slots = np.full(2 * leaves, -1, np.int32)
    cdef float[::1] strengths = strengths_array
    # A planar graph has fewer than three edges for each node.
    cdef int[::1] earlier = np.empty(3 * leaves, np.int32)
    cdef char[::1] memory = np.empty(3 * leaves * sizeof(Border), np.int8)
    cdef Border* borders = <Border*>&memory[0]
    cdef Border* twin
    cdef Border weakest
    cdef int region, at, other, count
    with nogil:
        count = find_borders(labels, energy, borders, slots, earlier)
        for region in range(leaves, 2 * leaves - 1):
            other = 0
            for at in range(count):
                other = at if borders[at].mean < borders[other].mean else other
            weakest = borders[other]
            parents[weakest.a] = parents[weakest.b] = region
            strengths[weakest.a] = strengths[weakest.b] = weakest.mean
            count -= 1
            borders[other] = borders[count]
            at = 0
            while at < count:
                if borders[at].a == weakest.a or borders[at].a == weakest.b:
                    other = borders[at].b
                elif borders[at].b == weakest.a or borders[at].b == weakest.b:
                    other = borders[at].a
                else:
                    at += 1
                    continue
                twin = &borders[slots[other]] if 0 <= slots[other] < at else NULL
                if twin and twin.a == other and twin.b == region:
                    twin.total += borders[at].total
                    twin.length += borders[at].length
                    twin.mean = twin.total / twin.length
                    count -= 1
                    borders[at] = borders[count]
                else:
                    borders[at].a, borders[at].b, slots[other] = other, region, at
                    at += 1
    return parents_array, strengths_array


def totals(const int[:, ::1] labels, const float[:, :] plane, const int[::1] parents):
    """Each region's area, and its sum of `plane`."""
    cdef int row, column, region
    sums_array = np.zeros((2, parents.shape[0]), np.float32)
    cdef float[:, ::1] sums = sums_array
    with nogil:
        for row in range(labels.shape[0]):
            for column in range(labels.shape[1]):
                sums[0, labels[row, column]] += 1
                sums[1, labels[row, column]] += plane[row, column]
        for region in range(parents.shape[0] - 1):
            sums[0, parents[region]] += sums[0, region]
            sums[1, parents[region]] += sums[1, region]
    return sums_array


cdef inline bint holds(const int[:, ::1] labels, const unsigned char[::1] inside, int x,
                       int y) noexcept nogil:
    """Whether a region has the pixel at a place that is given in half pixels."""
    return (0 <= x < 2 * labels.shape[1] and 0 <= y < 2 * labels.shape[0]
            and inside[labels[y >> 1, x >> 1]])


def outline(const int[:, ::1] labels, const int[::1] parents, int region):
    """A region's outer outline, clockwise, through the middles of its pixels' sides."""
    cdef unsigned char[::1] inside = np.zeros(parents.shape[0], np.uint8)
    points_array = np.empty((2 * labels.size + 2, 2), np.float32)
    cdef float[:, ::1] points = points_array
    cdef int at, x, y, left, top, dx = 1, dy = 0, count = 0
    with nogil:
        inside[region] = True
        for at in range(region - 1, -1, -1):
            inside[at] = inside[parents[at]]
        at = 0
        while not inside[(&labels[0, 0])[at]]:
            at += 1
        x = left = 2 * (at % labels.shape[1])
        y = top = 2 * (at // labels.shape[1])
        while not count or x != left or y != top:
            points[count, 0], points[count, 1] = 0.5 * (x + dx), 0.5 * (y + dy)
            x, y, count = x + 2 * dx, y + 2 * dy, count + 1
            if not holds(labels, inside, x + dx - dy, y + dy + dx):
                dx, dy = -dy, dx
            elif holds(labels, inside, x + dx + dy, y + dy - dx):
                dx, dy = dy, -dx
    return points_array[:count:2].copy()
