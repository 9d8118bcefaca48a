"""Array types shared across the runtime."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]
Feeds = dict[str, NDArray[np.generic]]
