"""Classes that pass the checks alone, compared with pycnn's own as the solution."""

from dataclasses import dataclass, field

import numpy as np
import pytest

import pycnn as p
from pycnn.checks.contracts import new_trainer
from pycnn.checks.solution import failures_against

SGD = new_trainer(p.SGD, {})


class OtherStart(p.Dense):
    def build(self, input_shape, rng):
        super().build(input_shape, rng)
        self.params[0].value *= 7


class OtherNames(p.Dense):
    def __init__(self, n):
        super().__init__(n)

    def build(self, input_shape, rng):
        super().build(input_shape, rng)
        self.params[0].name = "w"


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


@dataclass(kw_only=True)
class Damped(Momentum):
    dampening: float = 0

    def update(self, i, j, gij, p):
        super().update(i, j, (1 - self.settings[i].dampening) * gij, p)


class NeverDamped(Damped):
    update = Momentum.update


@dataclass
class Leaky(p.Layer):
    alpha: float = 0.1

    def factor(self, x):
        return np.where(x > 0, 1, self.alpha)

    def forward(self, x, ctx):
        return self.factor(x) * x, lambda dy: (self.factor(x) * dy, [])


class FixedAlpha(Leaky):
    def factor(self, x):
        return np.where(x > 0, 1, 0.1)


class Softplus(p.Layer):
    def forward(self, x, ctx):
        return np.logaddexp(0, x), lambda dy: (dy * (1 + np.tanh(x / 2)) / 2, [])


class Overflowing(Softplus):
    def forward(self, x, ctx):
        return np.log1p(np.exp(x)), super().forward(x, ctx)[1]


class FixedMomentum(Momentum):
    def friction(self, i):
        return 0.9


@pytest.mark.parametrize(
    ("kind", "example"),
    [
        (OtherStart, p.Dense(3)),
        (OtherNames, p.Dense(3)),
        (OtherMask, p.Dropout(0.2)),
        (Momentum, SGD),
        (p.SVM, p.SVM()),
    ],
)
def test_another_way_to_the_same_results(kind, example):
    assert not any(failures_against(kind, [example], (4, 6), 0).values())


@pytest.mark.parametrize(
    ("kind", "example", "message"),
    [
        (Clipped, p.ReLU(), r"y\[.*\] is 6 here"),
        (Unscaled, p.Dropout(0.2), r"y is 0\.[45]\d* times the solution's on average"),
        (Biased, p.BatchNorm(momentum=0.5), "in training, the new .*variance"),
        (p.Tanh, p.BatchNorm(), r"params have the shapes \[\]"),
        (p.Tanh, p.SVM(), "must be a subclass of Loss"),
        (Unhalved, p.Regression(), r"losses\["),
        (NoProbabilities, p.Softmax(), r"outputs\["),
        (FixedAlpha, Leaky(), "alpha=0.12"),
        (Overflowing, Softplus(), "size 1,000.*is inf"),
        (Momentum, new_trainer(Damped, {}), "unexpected keyword argument 'dampening'"),
        (NeverDamped, new_trainer(Damped, {}), "dampening="),
        (p.Nesterov, SGD, "by step 1"),
        (FixedMomentum, SGD, "momentum=.*by step 2"),
    ],
)
def test_a_wrong_formula_with_a_right_gradient(kind, example, message):
    with pytest.raises(p.CheckError, match=message):
        raise p.CheckError(*failures_against(kind, [example], (4, 6), 0).values())


@dataclass(kw_only=True)
class RequiredAlpha(Leaky):
    alpha: float = field()


class WrongSide(RequiredAlpha):
    def factor(self, x):
        return super().factor(-x)


def test_a_required_keyword_gives_no_points_for_free():
    examples = [RequiredAlpha(alpha=0.3)]
    assert all(failures_against(WrongSide, examples, (4, 6), 0).values())
    assert not any(failures_against(RequiredAlpha, examples, (4, 6), 0).values())
