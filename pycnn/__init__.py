"""pycnn: a small CNN trainer in NumPy, written to be read. Start with layers/base.py."""

from pycnn import datasets, presets, schedules
from pycnn.checks import CheckError
from pycnn.checks.contracts import check_layer, check_loss, check_trainer
from pycnn.datasets import Dataset
from pycnn.fast.threads import set_threads
from pycnn.layers import (
    AvgPool,
    BatchNorm,
    Buffer,
    Concat,
    Context,
    Conv,
    Dense,
    Dropout,
    Frozen,
    GlobalAvgPool,
    Layer,
    LocalResponseNorm,
    Maxout,
    MaxPool,
    Normalize,
    Param,
    ReLU,
    Reshape,
    Residual,
    Sigmoid,
    Tanh,
    TreeDense,
    Upsample,
    build_chain,
    chain,
)
from pycnn.loops.evaluation import evaluate
from pycnn.loops.fitting import fit
from pycnn.loops.history import History
from pycnn.loops.prediction import predict
from pycnn.losses import (
    SVM,
    BinaryCrossEntropy,
    CrossEntropy,
    Loss,
    PerPixel,
    Regression,
    ScaledRegression,
    Softmax,
)
from pycnn.models.export import export
from pycnn.models.modelfile import load, save
from pycnn.models.pretrained import pretrained
from pycnn.models.transfer import transfer
from pycnn.net import Net
from pycnn.runs.comparison import compare
from pycnn.runs.ranking import compare_runs
from pycnn.runs.report import report
from pycnn.runs.run import Run
from pycnn.runs.starting import last_run, train
from pycnn.support import DivergedError, InputError
from pycnn.trainers import (
    SGD,
    Adadelta,
    Adagrad,
    Adam,
    Muon,
    Nesterov,
    RMSProp,
    Setting,
    Trainer,
    TrainResult,
    WindowGrad,
)
from pycnn.version import __version__

__all__ = [  # noqa: RUF022 (in reading order)
    "Layer", "Param", "Buffer", "Context", "chain", "build_chain",
    "Conv", "Dense", "ReLU", "Sigmoid", "Tanh", "MaxPool", "AvgPool", "GlobalAvgPool", "Maxout",
    "Dropout", "BatchNorm", "Normalize", "LocalResponseNorm", "Residual", "Frozen", "TreeDense",
    "Upsample", "Reshape", "Concat",
    "Loss", "Softmax", "SVM", "Regression",
    "CrossEntropy", "BinaryCrossEntropy", "ScaledRegression", "PerPixel", "Net", "presets",
    "Trainer", "TrainResult", "Setting", "schedules",
    "SGD", "Nesterov", "Adagrad", "WindowGrad", "Adadelta", "RMSProp", "Adam", "Muon",
    "datasets", "Dataset", "fit", "History", "save", "load", "evaluate", "predict", "compare",
    "train", "Run", "last_run", "compare_runs", "report", "pretrained", "transfer", "export",
    "check_layer", "check_loss", "check_trainer", "CheckError", "InputError", "DivergedError",
    "set_threads", "__version__",
]  # fmt: skip
