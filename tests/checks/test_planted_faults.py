"""The checks are tested too: they must find each fault, and pass what is merely unusual."""

from dataclasses import dataclass

import numpy as np
import pytest

from pycnn import CheckError, Layer, Param, Trainer, check_layer, check_trainer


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
class Scale(Layer):
    gather: object

    def build(self, input_shape, rng):
        self.params = [Param("gain", np.ones(input_shape))]

    def forward(self, x, ctx):
        gain = self.params[0].value
        return x * gain, lambda dy: (dy * gain, [self.gather(dy * x)])


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (Formula(np.sin, lambda x, dy: 1.01 * dy * np.cos(x)), r"dx\[.*\] is .* but .*1\.01 times"),
        (Formula(np.cos, lambda x, dy: dy * np.sin(x)), "sign"),
        (Formula(np.sin, lambda x, dy: np.cos(x)), "not multiplied by dy"),
        (Formula(lambda x: x.mT, lambda x, dy: dy), "wrong places"),
        (Formula(lambda x: x - x.mean(axis=0), lambda x, dy: dy - dy.mean(axis=0)), "examples mix"),
        (Formula(lambda x: np.negative(x, out=x), lambda x, dy: -dy), "writes into"),
        (Formula(lambda x: 2 * x, lambda x, dy: np.add(dy, dy, out=dy)), "writes into"),
        (Formula(lambda x: x + np.random.random(), lambda x, dy: dy), "ctx.rng"),
        (Formula(np.sin, lambda x, dy: None), "must return dx"),
        (Caching(), "caches a value on self"),
        (Scale(lambda a: a.mean(axis=0)), r"dgain\[.*0\.3333 times"),
        (Scale(lambda a: a), "missing sum"),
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
    assert all(check_layer(layer, (6, 6), seed=seed) is None for seed in range(10))


def rule(step):
    class Rule(Trainer):
        def update(self, i, j, gij, p):
            p[j] -= step(self, self.settings[i].learning_rate, gij)

    return Rule


def counting(self, rate, g):
    vars(self).setdefault("first", self.t)
    return rate * g / (1 + self.t - self.first)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda self, rate, g: -rate * g, "with the gradient"),
        (lambda self, rate, g: 0 * g, "no weight moved"),
        (lambda self, rate, g: rate * g / abs(g), "eps"),
        (lambda self, rate, g: rate * g / (1 + np.linalg.norm(g)), r"p\[\d+\] is .* integer j"),
        (lambda self, rate, g: self.learning_rate * g, r"self\.settings"),
        (counting, r"self\.state"),
    ],
)
def test_a_faulty_trainer(step, message):
    with pytest.raises(CheckError, match=message):
        check_trainer(rule(step))
