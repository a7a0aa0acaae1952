"""Regression: a label is one number or several, such as a steering angle."""

import re
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from pycnn.losses import Loss, Regression, ScaledRegression
from pycnn.support import Array, InputError, Shape
from pycnn.tasks.base import Description, Label, Metrics, Names, Task, Where


class Numbers(Task):
    """With several columns, each measure is the mean over them:

    mae = mean |answer - label|        r2 = 1 - mean((answer - label)^2) / variance(label)

    The baseline is the constant that is best for each: the median for mae, and the mean for r2.
    """

    name, unit, plain_loss = "numbers", "column", Regression()
    formats: ClassVar = {"mae": ".4g", "r2": ".3f"}
    lower_is_better = True
    may_flip = False  # a mirror turns left into right
    defaults: ClassVar = {"net": "vgg"}
    figures = ("guesses", "mistakes")

    def labels_in(self, columns: Sequence[str], rows: list[Label], where: Where) -> list[Label]:
        plain = [_plain_numbers(cells, where) for cells in zip(*rows, strict=True)]
        return [tuple(filter(None, row)) for row in zip(*plain, strict=True)]

    def fits(self, label: Label, columns: Sequence[str]) -> bool:
        return len(label) == len(columns)

    def targets(self, labels: list[Label]) -> tuple[Array, Names]:
        return np.array([[*map(float, label)] for label in labels]), None

    def checked(self, parts: list[Array], shape: Shape, names: Names) -> tuple[list[Array], Names]:
        if names or any(y.dtype.kind not in "biuf" for y in parts):
            raise InputError(f"expected numbers, and no classes; found {names or parts[0].dtype}")
        return [y if y.dtype.kind == "f" else y.astype(float) for y in parts], None

    def default_size(self, height: int, width: int) -> tuple[int, int]:
        scale = min(1, 64 / max(height, width))
        return max(1, round(height * scale)), max(1, round(width * scale))

    def loss(self, labels: Array) -> Loss:
        y = _rows(labels)
        return ScaledRegression(y.mean(axis=0).tolist(), [s or 1 for s in y.std(axis=0).tolist()])

    def require_trainable(self, labels: Array) -> None:
        y = _rows(labels)
        if y.shape[1] > 1 and np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all():
            raise InputError(
                "these labels look one-hot: for classes, pass labels.argmax(axis=1) in their "
                'place; if they are numbers to learn, give train task="numbers"'
            )

    def constant(self, training: Array) -> Array:
        return np.asarray(np.median(training, axis=0))

    def baseline(self, training: Array, images: Array, labels: Array) -> Metrics:
        r2 = self.metrics(training.mean(axis=0, keepdims=True), labels)["r2"]
        return super().baseline(training, images, labels) | {"r2": r2}

    def metrics(self, answers: Array, labels: Array) -> Metrics:
        y, error = _rows(labels), _rows(answers) - _rows(labels)
        variance = np.where(np.ptp(y, axis=0), y.var(axis=0), np.inf)
        r2 = np.isfinite(variance) - (error**2).mean(axis=0) / variance  # 0 if y never varies
        return {"mae": float(np.abs(error).mean()), "r2": float(r2.mean())}

    def errors(self, answers: Array, labels: Array) -> Array:
        return np.asarray(np.abs(_rows(answers) - _rows(labels)).mean(axis=1))

    def statistics(self, labels: Array, count: int) -> list[str]:
        return [f"{y.min():.4g} to {y.max():.4g}" for y in _rows(labels).T]

    def table(self, answers: Array, labels: Array, names: list[str]) -> list[list[str]]:
        each = map(self.metrics, _rows(answers).T, _rows(labels).T)
        rows = [[n, f"{m['mae']:.4g}", f"{m['r2']:.3f}"] for n, m in zip(names, each, strict=True)]
        return [["column", "mae", "r2"], *rows]

    def caption(self, label: Array, names: list[str]) -> str:
        return ", ".join(f"{value:.4g}" for value in np.ravel(label))

    def row(self, verdict: Description, answer: Array, names: list[str]) -> dict[str, object]:
        return {name: float(f"{value:.7g}") for name, value in zip(names, answer, strict=True)}


def _plain_numbers(cells: Sequence[str], where: Where) -> list[str]:
    """A column's numbers, as `float` reads them. One decimal mark must fit all of its cells.

    >>> _plain_numbers(["1,011.5", "950"], str), _plain_numbers(["1,011", "0,5"], str)
    (['1011.5', '950'], ['1.011', '0.5'])
    """
    readings = []
    misfits = []
    for mark, thousands in (".,", ",."):
        digits = rf"([1-9]\d?\d?([{thousands}]\d\d\d)+|\d+|(?=[{mark}]\d))"
        pattern = re.compile(rf"([-+]?{digits}([{mark}]\d*)?([eE][-+]?0?\d\d?)?)?")
        wrong = [i for i, cell in enumerate(cells) if not pattern.fullmatch(cell)]
        misfits += wrong[:1]
        if not wrong:
            readings.append([cell.replace(thousands, "").replace(mark, ".") for cell in cells])
    if not readings:
        raise InputError(
            f"{where(max(misfits))}: expected a number with the decimal mark of the other rows, "
            f"found {cells[max(misfits)]!r}"
        )
    # Both marks fit 1.011 too. That is in doubt only beside whole numbers such as 950.
    has_hundreds = any(re.fullmatch(r"\d\d\d", cell) for cell in cells)
    for i, (cell, first, last) in enumerate(zip(cells, readings[0], readings[-1], strict=True)):
        if first != last and ("," in cell or has_hundreds):
            raise InputError(
                f"{where(i)}: {cell} could be {first} or {last}, as a comma or a point may mark "
                "thousands; save the numbers without a thousands separator, or with four decimals"
            )
    return readings[0]


def _rows(a: Array) -> Array:
    return a.reshape(len(a), -1).astype(float)
