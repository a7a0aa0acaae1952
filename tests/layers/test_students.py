"""Layers and losses as students really write them: unusual, but within the contract."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pycnn
from pycnn import SGD, Conv, Dense, Dropout, Frozen, Layer, Net, Param, Tanh, build_chain, chain
from tests.helpers import numeric_gradient, stripes_data

DATA = stripes_data()


class Branches(Layer):
    """It makes its children when it is built, and keeps them in lists within a list."""

    def children(self):
        return [layer for branch in self.branches for layer in branch]

    def build(self, input_shape, rng):
        self.branches = [[Dense(input_shape[-1]), Tanh()], [Dense(input_shape[-1])]]
        for branch in self.branches:
            build_chain(branch, input_shape, rng)

    def forward(self, x, ctx):
        (a, back_a), (b, back_b) = (chain(branch, x, ctx) for branch in self.branches)

        def backward(dy):
            (dx_a, of_a), (dx_b, of_b) = back_a(dy), back_b(dy)
            return (dx_a + dx_b if ctx.needs_dx else None), of_a + of_b

        return a + b, backward


def test_a_container_is_seen_into_and_can_be_built_again():
    net = Net(DATA.shape, [Dense(4), Branches(), Dense(3)])
    names = [param.name for param in net.params]
    assert [*net.activations(DATA.test.images)][1:5] == ["branches1", "dense2", "tanh1", "dense3"]
    assert "dense3" in net and "dense9" not in net
    for again in (Net(DATA.shape, net.layers), pycnn.transfer(net, DATA, fine_tune=True)):
        assert [param.name for param in again.params] == names
        assert pycnn.fit(SGD(again), DATA, epochs=1).last("dense4.gradient") > 0
    pycnn.check_layer(net["branches1"], (4,))


class Scaled(Layer):
    """Its Params are a number and a list, and it makes a generator from the one it is given."""

    def build(self, input_shape, rng):
        shift = np.random.default_rng(rng).random(input_shape).tolist()
        self.params = [Param("scale", 2.0), Param("shift", shift)]

    def forward(self, x, ctx):
        scale, shift = (param.value for param in self.params)

        def backward(dy):
            gradients = [np.sum(dy * x), dy.sum(axis=0)] if ctx.needs_dparams else [None, None]
            return (dy * scale if ctx.needs_dx else None), gradients

        return x * scale + shift, backward


def test_params_need_not_start_as_arrays():
    net, x = Net(DATA.shape, [Scaled(), Dense(3)], dtype="f8"), DATA.test.images[:1] / 255
    assert pycnn.fit(SGD(net), DATA, epochs=1).last("scaled1.gradient") > 0
    pycnn.save(net, "net.npz")
    assert_array_equal(pycnn.load("net.npz", custom=[Scaled]).scores(x), net.scores(x))
    assert_allclose(
        net.input_gradient(x, 0), numeric_gradient(lambda: net.cost(x, 0), x), atol=1e-7
    )


@dataclass
class Asking(Layer):
    def forward(self, x, ctx):
        self.asked = ctx.needs_dx
        return x, lambda dy: (dy, [])


def test_only_the_first_layer_is_spared_its_dx():
    net = Net((2,), [Asking(), Dropout(), Asking(), Dense(2)])
    net.forward([1.0, 2], training=True)
    assert (net["asking1"].asked, net["asking2"].asked) == (False, True)
    ctx = pycnn.Context(True, None, needs_dx=False)
    assert chain([Tanh()], np.ones((1, 2)), ctx)[1](np.ones((1, 2))) == (None, [])


def test_backward_is_never_called_outside_training():
    class Lazy(Layer):
        def forward(self, x, ctx):
            return x, None

    assert_array_equal(Net((1,), [Lazy()]).scores(np.ones((600, 1))), 1)


def test_a_layer_may_mix_with_the_reversed_batch(rng):
    class Mixup(Layer):
        def forward(self, x, ctx):
            return x + x[::-1], lambda dy: (dy + dy[::-1], [])

    x = rng.random((600, 2))
    assert_allclose(Net((2,), [Mixup()], dtype="f8").scores(x), x + x[::-1])


def test_a_loss_may_put_out_one_number_for_each_example():
    class FirstOnly(pycnn.Softmax):
        def outputs(self, scores):
            return scores[:, 0]

    history = pycnn.fit(SGD(Net(DATA.shape, [Dense(3)], loss=FirstOnly())), DATA, epochs=1)
    assert history.last("accuracy") is None and history.last("loss") > 0


def test_the_plain_convolution_sums_float16_in_float32(rng):
    x, found = rng.random((32, 28, 28, 1)), []
    for dtype in ("f2", "f8"):
        net = Net(x.shape[1:], [Conv(2, 3), pycnn.GlobalAvgPool()], dtype=dtype, fast=False)
        net.forward(x), net.backward([0] * 32)
        found.append(net.gradients[1])
    assert_allclose(*found, rtol=0.01)


@pytest.mark.parametrize("built", [False, True])
def test_init_reaches_frozen_layers_unless_they_have_weights(built):
    layers = Net((3,), [Dense(2)]).layers if built else [Dense(2)]
    assert Net((3,), [Frozen(layers)], init="zeros").params[0].value.any() == built
