"""Numbers that other programs computed: JavaCNN, PyTorch, TensorStream and TensorFlow."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pycnn
from pycnn import Adam, Dense, Net, Regression, RMSProp
from pycnn.models.layerlist import hidden_layers
from tests.helpers import TESTS, weights

JAVA, TORCH = (
    json.loads((TESTS / f"reference/{n}.json").read_text()) for n in ("javacnn", "pytorch")
)
EXACT = {"rtol": 0, "atol": 1e-10}


def started(shape, layers, initial, loss):
    net = Net(shape, layers, loss=loss, dtype=np.float64)
    for param, values in zip(net.params, initial, strict=True):
        param.value.flat = np.ravel(values)
    return net


@pytest.mark.parametrize("run", JAVA["runs"], ids=lambda run: f"{run['trainer']}-{run['loss']}")
def test_javacnn(run):
    shape, loss = JAVA["input_shape"], getattr(pycnn, run["loss"])()
    net = started(shape, hidden_layers(JAVA["layers"]), JAVA["initial"], loss)
    trainer = getattr(pycnn, run["trainer"])(net, **run["options"])
    examples = zip(np.reshape(JAVA["x"], (-1, *shape)), JAVA["y"], strict=True)
    assert_allclose([trainer.train(x, y).loss for x, y in examples], run["losses"], **EXACT)
    assert_allclose(weights(net), np.concatenate(run["final"]), **EXACT)


@pytest.mark.parametrize("run", TORCH["runs"], ids=lambda run: f"{run['trainer']}{run['options']}")
def test_pytorch_optimizers(run):
    net, options = started((3,), [Dense(2)], TORCH["initial"], Regression()), dict(run["options"])
    rate = pycnn.schedules.linear(0.05) if options.pop("falling", False) else 0.05
    trainer = getattr(pycnn, run["trainer"])(net, batch_size=4, learning_rate=rate, **options)
    for step, (x, y) in enumerate(zip(TORCH["x"], TORCH["y"], strict=True)):
        trainer.progress = step / 20
        trainer.train(x, y)
    assert_allclose(weights(net), run["final"], **EXACT)


def test_pytorch_has_spoken_on_every_trainer():
    assert {run["trainer"] for run in TORCH["runs"]} | {"Muon"} == {  # see test_muon.py
        t.__name__ for t in pycnn.trainers.TRAINERS
    }


def test_pytorch_layers():
    case = TORCH["net"]
    net = started((9, 8, 3), hidden_layers(case["layers"]), case["initial"], pycnn.Softmax())
    net.forward(case["x"])
    assert_allclose(net.backward(case["y"]), case["loss"], **EXACT)
    for ours, theirs in zip(net.gradients, case["gradients"], strict=True):
        assert_allclose(ours, theirs, **EXACT)


class TenthOfTheSquare(Regression):
    def loss(self, scores, y):
        return tuple(half / 5 for half in super().loss(scores, y))


@pytest.mark.parametrize(
    ("centered", "expected", "error"),
    [(False, [0.0315, 0.0543, 0.0734], 5e-5), (True, [0.033178, 0.058497, 0.080797], 5e-7)],
)
def test_tensorstream(centered, expected, error):
    net = started((1,), [Dense(1)], [0, 0], TenthOfTheSquare())
    trainer = RMSProp(net, batch_size=1, learning_rate=0.01, centered=centered)
    for weight in expected:
        trainer.train([6.2], 26.3)
        assert weights(net)[0] == pytest.approx(weight, abs=error)


def test_adams_first_step_is_its_rate_however_many_examples_made_it():
    net = started((1,), [Dense(1)], [0, 0], Regression())
    Adam(net, batch_size=5).train(np.ones((5, 1)), -np.ones(5))
    assert_allclose(weights(net), -0.001, atol=1e-8)
