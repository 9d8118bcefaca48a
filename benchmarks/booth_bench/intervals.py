"""Bootstrap intervals. Utterances are what is resampled, since the words of one err together."""

from collections.abc import Callable, Sequence

import numpy as np
from pydantic import BaseModel

RESAMPLES = 500


class Estimate(BaseModel):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    def text(self, digits: int) -> str:
        return f"{self.value:.{digits}f} ({self.low:.{digits}f} to {self.high:.{digits}f})"


def bootstrap[Item](items: Sequence[Item], statistic: Callable[[Sequence[Item]], float]) -> Estimate:
    draws = np.random.default_rng(0).integers(len(items), size=(RESAMPLES, len(items)))
    low, high = np.percentile([statistic([items[index] for index in draw]) for draw in draws.tolist()], [2.5, 97.5])
    return Estimate(value=statistic(items), low=low, high=high)
