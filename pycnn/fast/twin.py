"""What the net may assume about the built-in layers."""

from pycnn.layers import LAYERS, BatchNorm, Frozen, Layer


def is_known(layer: Layer) -> bool:
    """Whether it and all inside it are of the built-in types. A subclass may do anything."""
    return type(layer) in LAYERS and all(map(is_known, layer.children()))


def takes_statistics(layer: Layer) -> bool:
    """Whether a known layer looks across the examples in training."""
    if isinstance(layer, BatchNorm):
        return not layer.fixed_statistics
    return not isinstance(layer, Frozen) and any(map(takes_statistics, layer.children()))
