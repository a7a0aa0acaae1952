"""What the convolution algorithms have in common."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

import numpy as np

from pycnn.fast.grids import matmul
from pycnn.support import Array

LONG_RUN = 64  # channels, from which weights are read where they lie, with no copy first
MAX_TURNED = 20_000  # entries of a matrix worth transposing: BLAS is slow at a small a @ b.T


@dataclass
class Filters:
    """A convolution's weights (F, k, k, C), biases and geometry, for the length of one pass."""

    w: Array
    b: Array | None
    stride: int
    pad: int
    _transformed: dict[Hashable, Array] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def once(self, key: Hashable, transform: Callable[[], Array]) -> Array:
        """The weights in an algorithm's own form, worked out once for all jobs and pieces."""
        with self._lock:
            if key not in self._transformed:
                self._transformed[key] = transform()
            return self._transformed[key]

    def transformed(self, key: Hashable, T: Array, *, forward: bool) -> Array:
        """T @ each k * k window: an (F, C) matrix for each row of T, or a (C, F) if `forward`."""
        F, k, _, C = self.w.shape

        def copy_in_order(*axes: int) -> Array:
            w = self.w.transpose(axes)
            return matmul(T, w.reshape(k * k, -1)).reshape(-1, *w.shape[2:])

        def straight() -> Array:
            if C < LONG_RUN:
                return copy_in_order(1, 2, 0, 3)
            out = np.empty((len(T), F, C), T.dtype)
            return matmul(T, self.w.reshape(F, -1, C), out.swapaxes(0, 1)).swapaxes(0, 1)

        if forward and F * C <= MAX_TURNED:
            return self.once((key, "turned"), lambda: copy_in_order(1, 2, 3, 0))
        return self.once(key, straight).mT if forward else self.once(key, straight)

    def bias_gradient(self, dy: Array) -> Array | None:
        """db, from a grid dy."""
        return None if self.b is None else np.asarray(dy.sum(axis=(0, 1)).sum(axis=0))

    def gradient(self, T: Array, dU: Array) -> Array:
        """dw, from the gradient of those (F, C) matrices."""
        F, k, _, C = self.w.shape
        if C < LONG_RUN:
            return matmul(T.T, dU.reshape(len(T), -1)).reshape(k, k, F, C).transpose(2, 0, 1, 3)
        return matmul(T.T, dU.swapaxes(0, 1)).reshape(self.w.shape)


# An algorithm takes a grid x, and returns a grid y and its way back. That takes dy and needs_dx,
# and returns dx or None, and a function that works out dw and db. Without biases, db is None.
Learned = Callable[[], tuple[Array, Array | None]]
WayBack = Callable[[Array, bool], tuple[Array | None, Learned]]
Algorithm = Callable[[Array, Filters], tuple[Array, WayBack]]
