"""The greedy step of the aggregator's choice."""

import numpy as np


def cover(const float[:, ::1] distances, const float[::1] weights, float[::1] nearest, int count,
          float apart):
    """Up to `count` indices, each the one that most lowers the weighted sum of `nearest`.

    `nearest` holds each candidate's distance to those chosen so far, and is kept up to date.
    One that is nearer than `apart` is never chosen. `distances` is symmetric.
    """
    cdef Py_ssize_t i, j, best, n = nearest.shape[0]
    cdef float[::1] gains = np.empty(n, np.float32)
    cdef float reach, weight
    chosen = []
    for _ in range(count):
        with nogil:
            gains[:] = 0
            for j in range(n):
                reach, weight = nearest[j], weights[j]
                for i in range(n):
                    gains[i] += weight * max(reach - distances[j, i], <float>0)
            best = -1
            for i in range(n):
                if nearest[i] >= apart and (best < 0 or gains[i] > gains[best]):
                    best = i
        if best < 0:
            break
        chosen.append(best)
        for i in range(n):
            nearest[i] = min(nearest[i], distances[best, i])
    return chosen
