"""The checks are tested too: they must find each fault, and pass what is merely unusual."""

from dataclasses import dataclass

import numpy as np
import pytest

from pycnn import (
    Buffer,
    CheckError,
    Dense,
    Frozen,
    Layer,
    Loss,
    Param,
    Residual,
    Tanh,
    Trainer,
    check_layer,
    check_loss,
    check_trainer,
)


@dataclass
class Formula(Layer):
    f: object
    df: object

    def forward(self, x, ctx):
        return self.f(x), lambda dy: (self.df(x, dy), [])


class Caching(Layer):
    def forward(self, x, ctx):
        self.y = np.tanh(x)
        return self.y, lambda dy: (dy * (1 - self.y**2), [])


@dataclass
class Returning(Layer):
    result: object

    def forward(self, x, ctx):
        return self.result(x)


@dataclass
class Scale(Layer):
    gather: object

    def build(self, input_shape, rng):
        self.params = [Param("gain", np.ones(input_shape))]

    def forward(self, x, ctx):
        gain = self.params[0].value
        return x * gain, lambda dy: (dy * gain, [self.gather(dy * x)])


class ReturnsEarly(Scale):
    def __init__(self):
        super().__init__(lambda a: a.sum(axis=0))

    def forward(self, x, ctx):
        y, backward = super().forward(x, ctx)
        return y, backward if ctx.needs_dx else lambda dy: (None, [])


class Forgetful(Residual):
    def forward(self, x, ctx):
        y, backward = super().forward(x, ctx)
        return y, lambda dy: (np.zeros_like(x), backward(dy)[1])


@dataclass
class OwnBatchNorm(Layer):
    fault: str = ""

    def build(self, input_shape, rng):
        self.running = [Buffer(name, np.ones(input_shape[-1])) for name in ("mean", "variance")]
        self.buffers = [] if self.fault == "unlisted" else self.running

    def forward(self, x, ctx):
        mean, variance = (buffer.value for buffer in self.running)
        if ctx.training:
            mean = ctx.mean(x)
            variance = ctx.mean((x - mean) ** 2)
        if ctx.training or self.fault == "always updates":
            for buffer, new in zip(self.running, [mean, variance], strict=True):
                if self.fault == "assigns":
                    buffer.value = 0.9 * buffer.value + 0.1 * new
                else:
                    ctx.update(buffer, 0.9 * buffer.value + 0.1 * new)
        y = (x - mean) / np.sqrt(variance + 1e-5)

        def backward(dy):
            if ctx.training and self.fault != "constant statistics":
                dy = dy - ctx.mean(dy) - y * ctx.mean(dy * y)
            return dy / np.sqrt(variance + 1e-5), []

        return y, backward


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (Formula(np.sin, lambda x, dy: 1.01 * dy * np.cos(x)), r"dx\[.*\] is .* but .*1\.01 times"),
        (Formula(np.cos, lambda x, dy: dy * np.sin(x)), "all -1 times"),
        (Formula(np.sin, lambda x, dy: np.cos(x)), "numerical gradient.$"),
        (Formula(lambda x: x.mT, lambda x, dy: dy), "wrong places"),
        (Formula(lambda x: x - x.mean(axis=0), lambda x, dy: dy - dy.mean(axis=0)), "examples mix"),
        (Formula(lambda x: np.negative(x, out=x), lambda x, dy: -dy), "writes into"),
        (Formula(lambda x: 2 * x, lambda x, dy: np.add(dy, dy, out=dy)), "writes into"),
        (Formula(lambda x: x + np.random.random(), lambda x, dy: dy), "ctx.rng"),
        (Formula(np.sin, lambda x, dy: dy * np.nan), "is nan"),
        (Formula(np.sin, lambda x, dy: None), "must return dx"),
        (Returning(lambda x: x), "Returning.*`return y, backward`"),
        (Returning(lambda x: (x, None)), "Returning.*`return y, backward`"),
        (Caching(), "caches a value on self"),
        (Scale(lambda a: a.mean(axis=0)), r"dgain\[.*0\.333333 times"),
        (Scale(lambda a: a), "has shape"),
        (Scale(lambda a: None), "a list of 1 gradients"),
        (Scale(lambda a: a.sum(axis=(0, 1))), r"dgain has shape \(4,\)"),
        (Formula(np.sin, lambda x, dy: dy[..., :1]), r"dx has shape \(3, 4, 1\)"),
        (ReturnsEarly(), "without dx it fails"),
        (OwnBatchNorm("constant statistics"), r"dx\[.*numerical gradient"),
        (OwnBatchNorm("assigns"), r"mean\[.*ctx.update"),
        (OwnBatchNorm("unlisted"), "not in self.buffers"),
        (OwnBatchNorm("always updates"), "updated outside training"),
        (
            Residual([Tanh(), Frozen([Caching()])]),
            r"^in Residual, in Frozen, Caching\(\): .*caches",
        ),
        (Residual([Tanh()], shortcut=[Scale(lambda a: a)]), "^in Residual, Scale.*has shape"),
        (Forgetful([Dense(2)], shortcut=[Dense(2)]), r"^Forgetful\(.*dx\["),
    ],
)
def test_a_faulty_layer(layer, message):
    with pytest.raises(CheckError, match=message):
        check_layer(layer, (4, 4))


@pytest.mark.parametrize(
    "layer",
    [
        Formula(np.abs, lambda x, dy: dy * np.sign(x)),
        Formula(lambda x: x.clip(-0.5, 0.5), lambda x, dy: dy * (abs(x) < 0.5)),
        Formula(
            lambda x: np.abs(np.sin(300 * x)),
            lambda x, dy: dy * 300 * np.cos(300 * x) * np.sign(np.sin(300 * x)),
        ),
        Formula(lambda x: 1e4 + x, lambda x, dy: dy),
        Scale(lambda a: a.sum(axis=0)),
    ],
)
def test_a_correct_layer_with_kinks(layer):
    assert all(check_layer(layer, (6, width)) is None for width in range(3, 13))


@pytest.mark.parametrize("layer", [OwnBatchNorm(), Residual([OwnBatchNorm(), Tanh()])])
def test_a_students_own_batchnorm_passes(layer):
    assert check_layer(layer, (3, 4)) is None


@dataclass
class LossFormula(Loss):
    f: object

    def loss(self, scores, y):
        return self.f(scores, y)


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda s, y: (((s - y) ** 2).sum(axis=1), s - y), r"dscores\[.*0\.5 times"),
        (lambda s, y: (((s - y) ** 2).mean(), s - y), "a loss for each example"),
        (lambda s, y: ((s - y).sum(axis=1) / len(s), np.ones_like(s) / len(s)), "division by N"),
        (lambda s, y: (np.subtract(s, y, out=s).sum(axis=1), np.ones_like(s)), "writes into"),
        (lambda s, y: ((s - y).sum(axis=1), np.ones(len(s))), "dscores has shape"),
        (lambda s, y: (-s[np.arange(len(s)), y], np.eye(4)[y]), "all -1 times"),
    ],
)
def test_a_faulty_loss(f, message):
    with pytest.raises(CheckError, match=message):
        check_loss(LossFormula(f))


def test_a_correct_loss_with_a_kink():
    assert check_loss(LossFormula(lambda s, y: (abs(s - y).sum(axis=1), np.sign(s - y)))) is None


def optimizer(step):
    class Optimizer(Trainer):
        def update(self, i, j, gij, p):
            p[j] -= step(self, self.settings[i].learning_rate, gij)

    return Optimizer


def counting(self, lr, g):
    vars(self).setdefault("first", self.t)
    return lr * g / (1 + self.t - self.first)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda self, lr, g: -lr * g, "the step's sign"),
        (lambda self, lr, g: 0 * g, "no weight moved"),
        (lambda self, lr, g: lr * g / abs(g), "eps"),
        (lambda self, lr, g: self.learning_rate * g, r"self\.settings"),
        (counting, r"self\.state"),
    ],
)
def test_a_faulty_trainer(step, message):
    with pytest.raises(CheckError, match=message):
        check_trainer(optimizer(step))


def test_a_formula_may_reshape_the_whole_parameter_and_take_its_norm():
    class ByUnit(Trainer):
        def update(self, i, j, gij, p):
            g = gij.reshape(self.net.params[i].value.shape)
            norms = np.linalg.norm(g, axis=-1, keepdims=True)
            p[j] -= self.settings[i].learning_rate * (g / (norms + 1e-8)).ravel()

    assert check_trainer(ByUnit) is None
