"""Array types shared across the runtime."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]
Array = NDArray[Any]
Feeds = dict[str, Array]
Outputs = list[Array]
Call = Callable[[Feeds], Outputs]  # to a graph
