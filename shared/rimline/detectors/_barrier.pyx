"""The minimum barrier distance from a picture's frame, by raster scans."""

import numpy as np

cdef enum:
    PASSES = 4


def barrier_distance(const unsigned char[:, :, ::1] image):
    """For each pixel and channel, the least range of values on a path to the frame."""
    cdef int height = image.shape[0], width = image.shape[1], channels = image.shape[2]
    distance_array = np.zeros((height, width, channels), np.uint8)
    distance_array[1:height - 1, 1:width - 1] = 255
    cdef unsigned char[:, :, ::1] distance = distance_array
    cdef unsigned char[:, :, ::1] high = np.array(image), low = np.array(image)
    cdef int scan, sense, i, j, k, side, y, x, row, column
    cdef unsigned char top, bottom
    with nogil:
        for scan in range(PASSES):
            sense = -1 if scan % 2 else 1
            for i in range(1, height - 1):
                y = height - 1 - i if scan % 2 else i
                for j in range(1, width - 1):
                    x = width - 1 - j if scan % 2 else j
                    for side in range(2):
                        row, column = y - sense * side, x - sense * (1 - side)
                        for k in range(channels):
                            top = max(high[row, column, k], image[y, x, k])
                            bottom = min(low[row, column, k], image[y, x, k])
                            if top - bottom < distance[y, x, k]:
                                distance[y, x, k] = top - bottom
                                high[y, x, k], low[y, x, k] = top, bottom
    return distance_array
