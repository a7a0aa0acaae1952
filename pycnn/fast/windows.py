"""The geometry of a window that slides along an axis."""

from pycnn.support.errors import InputError


def count_windows(length: int, size: int, stride: int, pad: int) -> int:
    """How many windows fit along an axis that is padded at both ends. It rounds down."""
    if length + 2 * pad < size:
        raise InputError(f"a window of {size} does not fit in {length + 2 * pad}")
    return (length + 2 * pad - size) // stride + 1


def every(offset: int, count: int, stride: int) -> slice:
    """The element at `offset` in each of `count` windows."""
    return slice(offset, offset + (count - 1) * stride + 1, stride)
