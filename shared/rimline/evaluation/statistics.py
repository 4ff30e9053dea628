"""Means with confidence intervals, and the paired t-test that compares two methods."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """A mean over `count` images, and the sample standard deviation around it."""

    mean: float
    deviation: float
    count: int

    @classmethod
    def of(cls, values: ArrayLike) -> "Estimate":
        sample = np.asarray(values, np.float64)
        deviation = float(sample.std(ddof=1)) if len(sample) > 1 else 0.0
        return cls(float(sample.mean()), deviation, len(sample))

    @property
    def margin(self) -> float | None:
        """Half the width of Student's 95% interval. One image gives none."""
        if self.count < 2:
            return None
        return float(stdtrit(self.count - 1, (1 + CONFIDENCE) / 2)) * self._standard_error

    @property
    def p_value(self) -> float | None:
        """Two-sided, for a true mean of 0: the paired t-test, if the values are differences."""
        if self.count < 2:
            return None
        if not self.deviation:
            return float(self.mean == 0)
        return 2 * float(stdtr(self.count - 1, -abs(self.mean) / self._standard_error))

    @property
    def _standard_error(self) -> float:
        return self.deviation / math.sqrt(self.count)
