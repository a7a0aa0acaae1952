"""Classes that pass the checks alone, compared with pycnn's own as the solution."""

from dataclasses import dataclass

import pytest

import pycnn as p
from pycnn.checks.solution import check_against


class OtherStart(p.Dense):
    def build(self, input_shape, rng):
        super().build(input_shape, rng)
        self.params[0].value *= 7


class OtherMask(p.Dropout):
    def scale(self):
        return 1 / (1 - self.rate)

    def forward(self, x, ctx):
        mask = (ctx.rng.random(x.shape) < 1 - self.rate) * self.scale() if ctx.training else 1
        return x * mask, lambda dy: (dy * mask, [])


class Unscaled(OtherMask):
    def scale(self):
        return 1


class Biased(p.BatchNorm):
    def update_running_statistics(self, mean, variance, n, ctx):
        super().update_running_statistics(mean, variance * (n - 1) / n, n, ctx)


class Clipped(p.Layer):
    def forward(self, x, ctx):
        return x.clip(0, 6), lambda dy: (dy * (x > 0) * (x < 6), [])


class Unhalved(p.Regression):
    def loss(self, scores, y):
        return tuple(2 * a for a in super().loss(scores, y))


class NoProbabilities(p.Softmax):
    def outputs(self, scores):
        return scores


@dataclass(kw_only=True)
class Momentum(p.Trainer):
    momentum: float = 0.9

    def update(self, i, j, gij, p):
        u = self.state("u", i)
        u[j] = self.friction(i) * u[j] + gij
        p[j] -= self.settings[i].learning_rate * u[j]

    def friction(self, i):
        return self.settings[i].momentum


class FixedMomentum(Momentum):
    def friction(self, i):
        return 0.9


@pytest.mark.parametrize(
    ("kind", "example"),
    [(OtherStart, p.Dense(3)), (OtherMask, p.Dropout(0.2)), (Momentum, p.SGD), (p.SVM, p.SVM())],
)
def test_another_way_to_the_same_results(kind, example):
    assert check_against(kind, example, (4, 6)) is None


@pytest.mark.parametrize(
    ("kind", "example", "message"),
    [
        (Clipped, p.ReLU(), r"y\[.*\] is 6 here"),
        (Unscaled, p.Dropout(0.2), r"y is 0\.[78]\d* times the solution's on average"),
        (Biased, p.BatchNorm(momentum=0.5), "in training, the new .*variance"),
        (p.Tanh, p.BatchNorm(), r"params have the shapes \[\]"),
        (p.Tanh, p.SVM(), "must be a subclass of Loss"),
        (Unhalved, p.Regression(), r"losses\["),
        (NoProbabilities, p.Softmax(), r"outputs\["),
        (p.Nesterov, p.SGD, "by step 1"),
        (FixedMomentum, p.SGD, "by step 2.*should be a setting"),
    ],
)
def test_a_wrong_formula_with_a_right_gradient(kind, example, message):
    with pytest.raises(p.CheckError, match=message):
        check_against(kind, example, (4, 6))
