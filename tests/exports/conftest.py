import numpy as np
import pytest

from rimline.contour import Contour, Result


def box(left, top, right, bottom):
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)


@pytest.fixture
def results():
    """Two objects and a rival outline, a failure, and an image with nothing in it."""
    contours = [
        Contour(box(10, 5, 30, 25), 0.9, distinct=True, error=0.25),
        Contour(box(10, 5, 30.25, 20), 0.7),
        Contour(box(40, 10, 60, 40), 0.4, distinct=True),
    ]
    return [
        Result("pets/猫 1.jpg", 60, 40, contours),
        Result("broken.jpg", failure="the file is empty"),
        Result("blank.png", 8, 6),
    ]
