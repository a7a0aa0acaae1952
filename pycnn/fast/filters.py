"""What the convolution algorithms have in common."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from pycnn.support.arrays import Array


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
        """The weights in an algorithm's own form, worked out once for all chunks and pieces."""
        with self._lock:
            if key not in self._transformed:
                self._transformed[key] = transform()
            return self._transformed[key]

    def by_tap(self) -> Array:
        """The weights as (k * k, F * C): a row for each place in the window."""
        return self.w.transpose(1, 2, 0, 3).reshape(self.w.shape[1] ** 2, -1)

    def from_taps(self, rows: Array) -> Array:
        """The reverse of `by_tap`, for a gradient."""
        F, k, _, C = self.w.shape
        return rows.reshape(k, k, F, C).transpose(2, 0, 1, 3)


# An algorithm takes a grid x. It returns a grid y, and a function from (dy, needs_dx) to
# (dx, dw, db). dx is None if it is not needed, and db if there are no biases.
Gradients = Callable[[Array, bool], tuple[Array | None, Array, Array | None]]
Algorithm = Callable[[Array, Filters], tuple[Array, Gradients]]
