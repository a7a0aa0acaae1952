"""The abstract Trainer in base.py, and one file for each optimizer. Start with sgd.py."""

from pycnn.trainers.adadelta import Adadelta
from pycnn.trainers.adagrad import Adagrad
from pycnn.trainers.adam import Adam
from pycnn.trainers.base import Setting, Trainer
from pycnn.trainers.muon import Muon
from pycnn.trainers.nesterov import Nesterov
from pycnn.trainers.result import TrainResult
from pycnn.trainers.rmsprop import RMSProp
from pycnn.trainers.sgd import SGD
from pycnn.trainers.windowgrad import WindowGrad

__all__ = [  # noqa: RUF022 (in reading order)
    "Trainer", "TrainResult", "Setting",
    "SGD", "Nesterov", "Adagrad", "WindowGrad", "Adadelta", "RMSProp", "Adam", "Muon",
]  # fmt: skip

TRAINERS = SGD, Nesterov, Adagrad, WindowGrad, Adadelta, RMSProp, Adam, Muon
BY_NAME = {trainer.__name__.lower(): trainer for trainer in TRAINERS}
