"""The layers, one idea a file, each as a textbook gives it. Start with base.py."""

from pycnn.layers.activations import Maxout, ReLU, Sigmoid, Tanh
from pycnn.layers.base import Buffer, Context, Layer, Param
from pycnn.layers.batchnorm import BatchNorm
from pycnn.layers.chain import chain
from pycnn.layers.containers import Concat, Frozen, Residual
from pycnn.layers.conv import Conv
from pycnn.layers.dense import Dense
from pycnn.layers.dropout import Dropout
from pycnn.layers.nesting import build_chain
from pycnn.layers.normalization import LocalResponseNorm, Normalize
from pycnn.layers.pool import AvgPool, GlobalAvgPool, MaxPool
from pycnn.layers.reshaping import Reshape, Upsample
from pycnn.layers.treedense import TreeDense

__all__ = [  # noqa: RUF022 (in reading order)
    "Layer", "Param", "Buffer", "Context", "chain", "build_chain",
    "Conv", "Dense", "ReLU", "Sigmoid", "Tanh", "MaxPool", "AvgPool", "GlobalAvgPool", "Maxout",
    "Dropout", "BatchNorm", "Normalize", "LocalResponseNorm", "Residual", "Frozen", "TreeDense",
    "Upsample", "Reshape", "Concat",
]  # fmt: skip

LAYERS = (  # those that a typed list or a model file may name
    *(Conv, Dense, ReLU, Sigmoid, Tanh, MaxPool, AvgPool, GlobalAvgPool, Maxout),
    *(Dropout, BatchNorm, Normalize, LocalResponseNorm, Residual, Frozen, TreeDense),
    *(Upsample, Reshape, Concat),
)
