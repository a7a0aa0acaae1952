"""Names for the types that every module uses, and the rule for their axes.

Arrays have the batch first and the channels last: (N, H, W, C) for N images of
height H, width W and C channels, or (N, features).
"""

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]
Generator: TypeAlias = "np.random.Generator"  # quoted, because to name it is to import it


@dataclass(frozen=True, eq=False)
class RunLengths:
    """A 2-D array as runs of equal values: 0 0 0 7 7 is `values` 0 7 with `lengths` 3 2.

    It keeps masks at their full size in little memory, as most of their rows are a few long runs.
    """

    values: Array
    lengths: Array
    shape: Shape

    @classmethod
    def of(cls, pixels: Array) -> "RunLengths":
        flat = pixels.ravel()
        starts = np.flatnonzero(np.r_[True, flat[1:] != flat[:-1]])
        return cls(flat[starts], np.diff(starts, append=flat.size).astype(np.int32), pixels.shape)

    def pixels(self) -> Array:
        """The array again."""
        return self.values.repeat(self.lengths).reshape(self.shape)

    def with_values(self, values: Array) -> "RunLengths":
        """The same runs, with other values."""
        return replace(self, values=values)
