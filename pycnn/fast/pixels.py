"""A loss for each pixel, in jobs.

A batch of masks has far more logits than the cache holds, and only a few for each pixel. So a job
takes some rows of the images, and stores its logits class by class: NumPy then sums long runs.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pycnn.fast.arrays import by_rows
from pycnn.fast.threads import computing
from pycnn.support import Array

ForPixels = Callable[..., Sequence[Array]]  # takes and returns arrays with a row for each pixel


def on_pixels(function: ForPixels, *images: Array, order: Any = "C") -> list[Array]:
    """Apply the function to all the pixels of (N, H, W, ...) arrays at once."""
    rows = (np.array(a.reshape(-1, *a.shape[3:]), order=order) for a in images)
    return [a.reshape(images[0].shape[:3] + a.shape[1:]) for a in function(*rows)]


def in_pixel_jobs(function: ForPixels, *images: Array) -> list[Array]:
    """The same as `on_pixels`, for a function that treats each pixel on its own."""
    samples = on_pixels(function, *(a[:1, :1] for a in images))  # for their shapes and types
    results = [np.empty(images[0].shape[:3] + a.shape[3:], a.dtype) for a in samples]

    def job(*blocks: Array) -> None:  # the same rows of each of the images, and of each result
        inputs = blocks[: len(images)]
        outputs = blocks[len(images) :]
        for output, values in zip(outputs, on_pixels(function, *inputs, order="F"), strict=True):
            output[...] = values

    with computing():  # jobs divide the first axis, and there are more rows than examples
        by_rows(job, *(a.swapaxes(0, 1) for a in (*images, *results)))
    return results
