"""The layers, one idea a file. Start with base.py, then activations.py."""

from pycnn.layers.activations import ReLU, Sigmoid, Tanh
from pycnn.layers.base import Context, Layer, Param
from pycnn.layers.conv import Conv
from pycnn.layers.dense import Dense
from pycnn.layers.dropout import Dropout
from pycnn.layers.normalization import LocalResponseNorm
from pycnn.layers.pool import Maxout, MaxPool
from pycnn.layers.tree import TreeDense

__all__ = [
    "Context",
    "Conv",
    "Dense",
    "Dropout",
    "Layer",
    "LocalResponseNorm",
    "MaxPool",
    "Maxout",
    "Param",
    "ReLU",
    "Sigmoid",
    "Tanh",
    "TreeDense",
]

LAYERS = (Conv, Dense, MaxPool, ReLU, Sigmoid, Tanh, Maxout, Dropout, LocalResponseNorm, TreeDense)
