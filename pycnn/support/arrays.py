"""Names for the types that every module uses, and the rule for their axes.

Arrays have the batch first and the channels last: (N, H, W, C) for N images of
height H, width W and C channels, or (N, features).
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]
Generator: TypeAlias = "np.random.Generator"  # quoted, because to name it is to import it
