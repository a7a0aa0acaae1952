"""Names for the types that every module uses, and the rule for their axes.

Arrays have the batch first and the channels last: (N, H, W, C) for N pictures of
height H, width W and C channels, or (N, features).
"""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]
