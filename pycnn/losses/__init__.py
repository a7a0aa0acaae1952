"""The losses. Start with base.py; the rest can wait until you need them."""

from pycnn.losses.base import SVM, Loss, Regression, Softmax
from pycnn.losses.variants import BinaryCrossEntropy, CrossEntropy, PerPixel, ScaledRegression

__all__ = [  # noqa: RUF022 (in reading order)
    "Loss", "Softmax", "SVM", "Regression",
    "CrossEntropy", "BinaryCrossEntropy", "ScaledRegression", "PerPixel",
]  # fmt: skip


LOSSES = Softmax, SVM, Regression, CrossEntropy, BinaryCrossEntropy, ScaledRegression, PerPixel
