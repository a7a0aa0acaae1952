"""Adding up the chunks' gradients, in a fixed order, so that threads change no bit of the sum.

A dense layer's gradient is as large as its weights, however few examples it comes from. To
write one for each chunk and read them all again would cost more than the arithmetic. So each
chunk hands over the two thin factors instead, and they are multiplied once for the whole batch:

    a1 @ b1 + a2 @ b2 = [a1 a2] @ [b1; b2]
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pycnn.fast import threads as parallel
from pycnn.support.arrays import Array


class Product(NamedTuple):
    """`left @ right`, not yet worked out."""

    left: Array
    right: Array


def add_all(total: Array, parts: Sequence[Array | Product], *, share: bool) -> None:
    """`total += sum(parts)`. If they may `share` the work, threads take some rows each."""
    products = [part for part in parts if isinstance(part, Product)]
    for part in parts:
        if not isinstance(part, Product):
            total += part
    if products:
        left = np.concatenate([p.left for p in products], axis=1, dtype=total.dtype)
        right = np.concatenate([p.right for p in products], dtype=total.dtype)

        def add(rows: slice) -> None:
            total[rows] += left[rows] @ right

        # Few examples make little arithmetic, and then it pays to keep the product in cache.
        height = max(len(right), parallel.BLOCK // total.shape[1])
        parallel.each(add, parallel.blocks(len(total), height), share=share)
