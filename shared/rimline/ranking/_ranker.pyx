"""A dense layer that adds in a fixed order, so that no thread count or batch changes a score."""

import numpy as np


def layer(const float[:, ::1] inputs, const float[:, ::1] weights):
    """`inputs @ weights[:-1] + weights[-1]`."""
    cdef Py_ssize_t row, i, j, count = inputs.shape[1], width = weights.shape[1]
    outputs_array = np.empty((inputs.shape[0], width), np.float32)
    cdef float[:, ::1] outputs = outputs_array
    cdef float value
    with nogil:
        for row in range(inputs.shape[0]):
            for j in range(width):
                outputs[row, j] = weights[count, j]
            for i in range(count):
                value = inputs[row, i]
                for j in range(width):
                    outputs[row, j] += value * weights[i, j]
    return outputs_array
