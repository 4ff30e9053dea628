"""Minimum-weight perfect matching in a general graph, by Edmonds' blossom algorithm."""

import numpy as np

from libc.limits cimport LLONG_MAX

cdef enum:
    INNER = -1
    FREE = 0
    OUTER = 1


cdef struct Node:
    # A vertex, or a blossom: an odd ring of nodes that acts as one.
    long long dual  # A vertex's includes those of the blossoms around it.
    int top  # Of a vertex: the outermost node that holds it.
    int mate  # Of a vertex, or -1.
    int base  # The one vertex that is not matched within the node.
    int label
    int up_from, up_to  # The edge that leads toward the tree's root.
    int blossom  # The one whose ring this node is on, or -1.
    int next, next_from, next_to  # The next node on that ring, and the edge to it.
    int mark


cdef class Matcher:
    """Grows one alternating tree at a time, keeping every edge's slack at or above zero."""

    cdef const int[::1] starts, others
    cdef const long long[::1] weights
    cdef unsigned char[::1] memory
    cdef Node* nodes
    cdef int[::1] tree, spare
    cdef int size, spares, stamp

    def __init__(self, starts, others, weights):
        cdef int node, count = len(starts) - 1
        self.starts, self.others, self.weights = starts, others, 4 * weights  # Halved twice.
        self.memory = np.zeros(2 * count * sizeof(Node), np.uint8)
        self.nodes = <Node*>&self.memory[0]
        self.tree, self.spare = np.empty(count, np.int32), np.arange(count, 2 * count, 1, np.int32)
        self.spares = count
        for node in range(count):
            self.nodes[node].top = self.nodes[node].base = node
            self.nodes[node].mate = self.nodes[node].blossom = -1

    def solve(self):
        """Each vertex's mate."""
        cdef int vertex, edge, count = self.tree.shape[0]
        cdef long long least
        with nogil:
            for vertex in range(count):
                least = LLONG_MAX
                for edge in range(self.starts[vertex], self.starts[vertex + 1]):
                    least = min(least, self.weights[edge])
                self.nodes[vertex].dual = least // 2
            for vertex in range(count):
                while self.nodes[vertex].mate < 0:
                    self.search(vertex)
        return np.array([self.nodes[vertex].mate for vertex in range(count)], np.int32)

    cdef void search(self, int root) noexcept nogil:
        """Grow a tree until the root is matched, or until a blossom has to be opened."""
        cdef int index
        self.size = 0
        self.enter(self.nodes[root].top, OUTER, root, -1)
        while self.scan():
            pass
        for index in range(self.size):
            self.nodes[self.nodes[self.tree[index]].top].label = FREE

    cdef bint scan(self) noexcept nogil:
        """Follow every tight edge, then move the duals. False once the tree is finished with."""
        cdef Node* nodes = self.nodes
        cdef int index = -1, u, v, edge, other, weakest = -1, size = self.size
        cdef long long slack, delta = LLONG_MAX
        cdef bint shrunk = False
        while index + 1 < self.size:
            index += 1
            u = self.tree[index]
            other = nodes[u].top
            if nodes[other].label == INNER:
                if other != u and nodes[other].dual < delta:
                    delta, weakest = nodes[other].dual, other
                continue
            for edge in range(self.starts[u], self.starts[u + 1]):
                v = self.others[edge]
                other = nodes[v].top
                if other == nodes[u].top or nodes[other].label == INNER:
                    continue
                slack = self.weights[edge] - nodes[u].dual - nodes[v].dual
                if slack:
                    delta = min(delta, slack >> nodes[other].label)
                elif nodes[other].label == OUTER:
                    self.shrink(u, v)
                    shrunk = True
                elif nodes[nodes[other].base].mate < 0:
                    self.augment(u, v)
                    return False
                else:
                    self.enter(other, INNER, v, u)
                    v = nodes[other].base
                    self.enter(nodes[nodes[v].mate].top, OUTER, nodes[v].mate, v)
        if shrunk:  # Vertices that were passed over as inner are now outer.
            return True
        if delta == 0 and size == self.size:
            self.dissolve(weakest)
            return False
        for index in range(self.size):
            u = self.tree[index]
            other = nodes[u].top
            nodes[u].dual += nodes[other].label * delta
            if other != u and nodes[other].base == u:
                nodes[other].dual += nodes[other].label * delta
        return True

    cdef void enter(self, int node, int label, int up_from, int up_to) noexcept nogil:
        self.nodes[node].label = label
        self.nodes[node].up_from, self.nodes[node].up_to = up_from, up_to
        self.cover(node, node, True)

    cdef void cover(self, int node, int top, bint listed) noexcept nogil:
        """Make `top` the outermost node of the node's vertices, which may also join the tree."""
        cdef int first, child
        if node < self.tree.shape[0]:
            self.nodes[node].top = top
            if listed:
                self.tree[self.size] = node
                self.size += 1
            return
        first = child = self.holder(node, self.nodes[node].base)
        while True:
            self.cover(child, top, listed)
            child = self.nodes[child].next
            if child == first:
                return

    cdef inline int holder(self, int blossom, int node) noexcept nogil:
        """The node on the blossom's ring that contains `node`."""
        while self.nodes[node].blossom != blossom:
            node = self.nodes[node].blossom
        return node

    cdef inline int parent(self, int node) noexcept nogil:
        return -1 if self.nodes[node].up_to < 0 else self.nodes[self.nodes[node].up_to].top

    cdef inline void join(self, int u, int v, int blossom) noexcept nogil:
        cdef Node* node = &self.nodes[self.nodes[u].top]
        node.next, node.next_from, node.next_to, node.blossom = self.nodes[v].top, u, v, blossom

    cdef void shrink(self, int u, int v) noexcept nogil:
        """Make a blossom of the edge and the tree's paths from its ends to where they meet."""
        cdef Node* nodes = self.nodes
        cdef int blossom, node = nodes[u].top, meeting = nodes[v].top
        self.stamp += 1
        while node >= 0:
            nodes[node].mark, node = self.stamp, self.parent(node)
        while nodes[meeting].mark != self.stamp:
            meeting = self.parent(meeting)
        self.spares -= 1
        blossom = self.spare[self.spares]
        nodes[blossom] = nodes[meeting]
        nodes[blossom].dual = 0
        self.join(u, v, blossom)
        node = nodes[u].top
        while node != meeting:
            self.join(nodes[node].up_to, nodes[node].up_from, blossom)
            node = self.parent(node)
        node = nodes[v].top
        while node != meeting:
            self.join(nodes[node].up_from, nodes[node].up_to, blossom)
            node = self.parent(node)
        self.cover(blossom, blossom, False)

    cdef void dissolve(self, int blossom) noexcept nogil:
        cdef int child = self.holder(blossom, self.nodes[blossom].base)
        while self.nodes[child].blossom == blossom:
            self.nodes[child].blossom, self.nodes[child].label = -1, FREE
            self.cover(child, child, False)
            child = self.nodes[child].next
        self.spare[self.spares] = blossom
        self.spares += 1

    cdef void augment(self, int u, int v) noexcept nogil:
        """Match the edge, and swap matched and unmatched edges from there to the root."""
        cdef int inner
        while True:
            inner = self.parent(self.nodes[u].top)
            self.pair(self.nodes[u].top, u, self.nodes[v].top, v)
            if inner < 0:
                return
            u, v = self.nodes[inner].up_to, self.nodes[inner].up_from

    cdef void pair(self, int left, int u, int right, int v) noexcept nogil:
        self.rebase(left, u)
        self.rebase(right, v)
        self.nodes[u].mate, self.nodes[v].mate = v, u

    cdef void rebase(self, int node, int vertex) noexcept nogil:
        """Match all the node's other vertices among themselves."""
        cdef int first, child
        cdef Node* ring
        if self.nodes[node].base == vertex:
            return
        first = self.holder(node, vertex)
        self.rebase(first, vertex)
        child = self.nodes[first].next
        while child != first:
            ring = &self.nodes[child]
            self.pair(child, ring.next_from, ring.next, ring.next_to)
            child = self.nodes[ring.next].next
        self.nodes[node].base = vertex
