"""What users hand a net, checked and converted to what its layers and its loss take."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from pycnn.losses import PerPixel, Regression
from pycnn.support import Array, InputError, warn

if TYPE_CHECKING:
    from pycnn.net import Net


class Features(np.ndarray):
    """What a net's Frozen first layer puts out. Given these, the net starts at its second layer."""


def as_batch(net: "Net", x: ArrayLike) -> Array:
    """x with a batch axis, or an InputError if the net cannot take it."""
    if isinstance(x, Features):
        return x
    batch = np.asarray(x)
    if batch.shape == net.input_shape:
        batch = batch[None]
    if batch.shape[1:] != net.input_shape or not len(batch):
        raise InputError(
            f"expected one or more examples of shape {net.input_shape}, "
            f"found an array of shape {batch.shape}"
        )
    _require_finite("x", batch)
    wide_integers = batch.dtype.kind in "iu" and batch.dtype != np.uint8
    if wide_integers and net.classes and batch.ndim == 4 and 0 <= batch.min() < batch.max() <= 255:
        warn(
            f"these images are {batch.dtype}, and only uint8 is scaled to 0..1 as a Dataset's "
            "pictures are; pass x.astype(np.uint8)"
        )
    return batch


def as_targets(net: "Net", y: ArrayLike, count: int) -> Array:
    """y as the net's loss takes it for `count` examples, or an InputError."""
    targets, outputs = np.atleast_1d(y), math.prod(net.shapes[-1])
    if isinstance(net.loss, PerPixel):
        is_one = targets.ndim < 4 and targets.shape[:2] == net.shapes[-1][:2]
        targets = targets[None] if count == 1 and is_one else targets
    elif count == 1 and len(targets) == outputs:
        targets = targets.reshape(1, -1)
    _require_finite("y", targets)
    targets = net.loss.targets(targets, outputs)
    if len(targets) != count:
        raise InputError(f"expected {count} targets, one for each example, found {len(targets)}")
    like_input = outputs in (math.prod(net.input_shape), math.prod(net.input_shape[:2]))
    is_picture = outputs >= 16 and (like_input or len(net.shapes[-1]) == 3)
    are_bytes = targets.dtype == np.uint8 and targets.max() > 1
    if is_picture and are_bytes and isinstance(net.loss, Regression):
        warn(
            "these uint8 targets are not scaled to 0..1, as uint8 input is; for images, "
            "end the net in an image and use loss=PerPixel(Regression()), or pass y / 255"
        )
    return targets


def as_gradient(dy: ArrayLike, y: Array) -> Array:
    """dy in the shape of the output y, or an InputError. One of the two may be flat."""
    given = np.asarray(dy)
    _require_finite("dy", given)
    is_reshaped = given.ndim != y.ndim and (len(y) == 1 or given.shape[:1] == y.shape[:1])
    if given.shape != y.shape and not (is_reshaped and given.size == y.size):
        raise InputError(f"expected a dy of the output's shape, {y.shape}, found {given.shape}")
    return given.reshape(y.shape).astype(np.result_type(y, np.float32))


def as_numbers(net: "Net", batch: Array) -> Array:
    """The batch in the net's type. Bytes are scaled to 0..1, or as its training images were."""
    if batch.dtype == np.uint8:
        return np.asarray(np.divide(batch, 255 / (net.input_max or 1), dtype=net.dtype))
    return np.asarray(batch, net.dtype)


def _require_finite(name: str, a: Array) -> None:
    if a.dtype.kind not in "biuf":
        raise InputError(f"expected numbers in {name}, found {a.dtype.name} values")
    if a.dtype.kind == "f" and a.size and not np.isfinite([a.min(), a.max()]).all():
        raise InputError(f"expected finite numbers in {name}, found {a[~np.isfinite(a)][0]}")
