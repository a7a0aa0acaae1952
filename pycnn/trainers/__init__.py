"""The abstract Trainer in base.py, and one file for each rule. Start with sgd.py."""

from pycnn.trainers.adadelta import Adadelta
from pycnn.trainers.adagrad import Adagrad
from pycnn.trainers.adam import Adam
from pycnn.trainers.base import Trainer, TrainResult
from pycnn.trainers.nesterov import Nesterov
from pycnn.trainers.rmsprop import RMSProp
from pycnn.trainers.settings import Setting
from pycnn.trainers.sgd import SGD
from pycnn.trainers.windowgrad import WindowGrad

__all__ = [
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "Nesterov",
    "RMSProp",
    "Setting",
    "TrainResult",
    "Trainer",
    "WindowGrad",
]

TRAINERS = (SGD, Nesterov, Adagrad, WindowGrad, Adadelta, RMSProp, Adam)
