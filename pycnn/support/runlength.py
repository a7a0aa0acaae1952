"""Masks at their full size, in little memory: most rows of a mask are a few long runs."""

from dataclasses import dataclass, replace

import numpy as np

from pycnn.support.arrays import Array, Shape


@dataclass(frozen=True, eq=False)
class RunLengths:
    """A 2-D array as runs of equal values: 0 0 0 7 7 is `values` 0 7 with `lengths` 3 2."""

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
