"""Layers that see the batch, remember, and nest: pycnn's own, and a student's."""

import json
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pycnn
from pycnn import (
    SGD,
    Adam,
    BatchNorm,
    Buffer,
    Conv,
    Dense,
    Dropout,
    Frozen,
    InputError,
    Layer,
    Net,
    ReLU,
    Residual,
    Tanh,
    build_chain,
    chain,
)
from pycnn.models.layerlist import hidden_layers
from pycnn.net import microbatches
from tests.helpers import TESTS, small_jobs, stripes_data, weights

TORCH = json.loads((TESTS / "reference/pytorch_nested.json").read_text())
EXACT = {"rtol": 0, "atol": 1e-10}


def flat(arrays):
    return np.concatenate([np.ravel(a) for a in arrays])


@pytest.mark.parametrize("how", ["plain", "fast", "in many jobs"])
def test_a_nested_net_trains_as_in_pytorch(how):
    net = Net((10, 8, 2), hidden_layers(TORCH["layers"]), dtype=np.float64, fast=how != "plain")
    for array, values in zip(net.arrays().values(), TORCH["initial"], strict=True):
        array.flat = values
    x = np.sin(np.arange(5 * 70 * 160) ** 2 % 99_991).reshape(5, 70, 10, 8, 2)
    y = np.arange(70) % 3
    pycnn.save(net, "first.npz")

    with small_jobs() if how == "in many jobs" else nullcontext():
        assert_allclose(net.forward(x[0], training=True), TORCH["outputs"], **EXACT)
        net.backward(y)
        assert_allclose(flat(net.gradients), flat(TORCH["gradients"]), **EXACT)

        (net := pycnn.load("first.npz")).fast = how != "plain"
        trainer = SGD(net, batch_size=70, learning_rate=0.1)
        assert_allclose([trainer.train(batch, y).loss for batch in x], TORCH["losses"], **EXACT)
        assert_allclose(flat(net.arrays().values()), flat(TORCH["final"]), **EXACT)
        assert_allclose(net.scores(x[0]), TORCH["scores"], **EXACT)


def test_names_count_through_the_whole_net_and_freezing_renames_nothing():
    block = Residual([Conv(2, 1, bias=False), BatchNorm()], shortcut=[Conv(2, 1, bias=False)])
    names = ["conv1.weights", "conv1.biases", "conv2.weights", "batchnorm1.scale"]
    names += ["batchnorm1.shift", "conv3.weights", "batchnorm1.mean", "batchnorm1.variance"]
    for layers in ([Conv(3, 1), block], [Frozen([Conv(3, 1), block])]):
        assert list((net := Net((4, 4, 1), layers)).arrays()) == names
    assert [line.split("  ")[2] for line in net.summary().splitlines()[5:8]] == [
        "conv2",
        "batchnorm1",
        "conv3",
    ]
    assert "Residual(body=[conv2 to batchnorm1], shortcut=[conv3])" in net.summary()


def test_frozen_layers_get_no_gradient_decay_or_state_but_pass_the_gradient_on(rng):
    net = Net((3,), [Dense(4), Frozen([Dense(4), BatchNorm(), Dropout(0.9)]), Dense(2)])
    before = {name: array.copy() for name, array in net.arrays().items()}
    trainer = Adam(net, batch_size=4, l2_decay=1, weight_decay=1, max_norm=0.1)
    trainer.train(x := rng.normal(size=(8, 3)), [0, 1] * 4)
    moved = {n.partition(".")[0] for n, a in net.arrays().items() if (a != before[n]).any()}
    assert moved == {"dense1", "dense3"} and {i for _, i in trainer.states} == {0, 1, 6, 7}
    assert_array_equal(net.forward(x, training=True), net.outputs(x))


def test_an_override_reaches_inside_a_container(rng):
    net = Net((3,), [Residual([Dense(3)]), Dense(2)])
    before, still = net.params[0].value.copy(), {"dense1.weights": {"learning_rate": 0}}
    SGD(net, batch_size=2, overrides=still).train(rng.normal(size=(2, 3)), [0, 1])
    assert_array_equal(net.params[0].value, before)
    assert net.params[1].value.all()


@pytest.mark.parametrize("order", [1, -1])
def test_a_layer_cannot_be_frozen_and_not(order):
    with pytest.raises(InputError, match="both inside Frozen and outside"):
        Net((3,), [(dense := Dense(3)), Frozen([dense])][::order])


def test_branches_that_do_not_match_are_named():
    with pytest.raises(InputError, match=r"layer 2, Residual.*body gives \(4,\).*shortcut \(3,\)"):
        Net((3,), [ReLU(), Residual([Dense(4)])])


@dataclass
class Gated(Layer):
    """A container that opts in."""

    body: list

    def children(self):
        return self.body

    def build(self, input_shape, rng):
        build_chain(self.body, input_shape, rng)

    def forward(self, x, ctx):
        y, backward = chain(self.body, x, ctx)
        return y / 2, lambda dy: backward(dy / 2)


@dataclass
class Skip(Layer):
    """A container that does not."""

    inner: Layer

    def build(self, input_shape, rng):
        self.inner.build(input_shape, rng)
        self.params = self.inner.params

    def forward(self, x, ctx):
        return self.inner.forward(x, ctx)


def test_a_students_containers(rng):
    net = Net((3,), [Skip(Dense(3)), Gated([Dense(4), BatchNorm(), Tanh()]), Dense(2)])
    layers = [name.partition(".")[0] for name in net.arrays()][::2]
    assert layers == ["skip1", "dense1", "batchnorm1", "dense2", "batchnorm1"]
    Adam(net, batch_size=4).train(x := rng.normal(size=(8, 3)), [0, 1] * 4)
    assert_allclose(net.activations(x)["gated1"], net.activations(x)["tanh1"] / 2)
    pycnn.save(net, "net.npz")
    assert_array_equal(pycnn.load("net.npz", custom=[Gated, Skip]).scores(x), net.scores(x))
    pycnn.check_layer(Gated([Dense(4), BatchNorm()]), (3,))


@pytest.mark.parametrize(
    ("name", "value"), [("children", [Tanh()]), ("buffers", [np.zeros(3)]), ("buffers", None)]
)
def test_another_use_of_children_or_buffers_is_named(name, value):
    class Reusing(Tanh):
        def build(self, input_shape, rng):
            setattr(self, name, value)

    with pytest.raises(InputError, match=rf"Reusing\(\)'s {name} must be"):
        Net((3,), [Reusing(), Dense(2)])


def test_a_buffer_that_would_not_be_saved_is_refused():
    with pytest.raises(InputError, match=r"children\(\)"):
        Net((3,), [Skip(BatchNorm())]).forward(np.eye(3), training=True)


def test_an_update_takes_effect_once_after_the_pass():
    class Counting(Layer):
        def build(self, input_shape, rng):
            self.buffers = [Buffer("passes", np.zeros(1))]

        def forward(self, x, ctx):
            ctx.update(self.buffers[0], self.buffers[0].value + 1)
            return x + self.buffers[0].value, lambda dy: (dy, [])

    net = Net((1,), [(twice := Counting()), twice], loss=pycnn.Regression())
    assert [net.forward(np.zeros((900, 1)), training=True).max() for _ in range(3)] == [0, 2, 4]


@dataclass
class Centre(Layer):
    declared: bool

    def forward(self, x, ctx):
        mean = ctx.mean if self.declared else lambda a: a.mean(axis=0)
        return x - mean(x), lambda dy: (dy - mean(dy), [])


@pytest.mark.parametrize("declared", [True, False])
def test_a_layer_that_mixes_examples_gets_them_all(declared, rng, monkeypatch):
    x, y = np.sort(rng.normal(size=(1500, 2)), axis=0), rng.integers(2, size=1500)
    nets = [Net((2,), layers, dtype="f8") for layers in ([Centre(declared), Dense(2)], [Dense(2)])]
    for net, given in zip(nets, [x, x - x.mean(axis=0)], strict=True):
        SGD(net, batch_size=1500).train(given, y)
    assert_allclose(*map(weights, nets), atol=1e-12)
    assert_allclose(nets[0].scores(x), nets[1].scores(x - x.mean(axis=0)), atol=1e-12)

    monkeypatch.setattr(microbatches, "MAX_BATCH_BYTES", 1000 * 6 * 8)
    with pytest.raises(InputError, match=r"ctx\.mean.*1,000 at once \(--batch-size\)"):
        SGD(Net((2,), [Centre(declared), Dense(2)], dtype="f8"), batch_size=1500).train(x, y)


def test_a_batch_from_several_calls_has_statistics_for_each(rng):
    net, x = Net((2,), [BatchNorm(momentum=1), Dense(2)]), rng.normal(size=(8, 2))
    trainer = SGD(net, batch_size=8)
    trainer.train(x[:5], [0] * 5), trainer.train(x[5:], [1] * 3)
    assert trainer.t == 1
    assert_allclose(net.buffers[0].value, x[5:].mean(axis=0), rtol=1e-5)


@pytest.mark.parametrize(
    ("hidden", "sizes"),
    [
        ([BatchNorm()], [91]),
        ([Centre(declared=True)], [91]),
        ([Gated([BatchNorm()])], [91]),
        ([], [91, 1]),
        ([Frozen([BatchNorm()])], [91, 1]),
        ([Gated([BatchNorm(fixed_statistics=True)])], [91, 1]),
    ],
)
def test_fit_makes_no_last_batch_of_one_for_batch_norm(hidden, sizes):
    data, seen = stripes_data(125), []
    net = Net(data.shape, [Dense(4), *hidden, Dense(3)])
    trainer = Adam(net, batch_size=91)
    history = pycnn.fit(trainer, data, epochs=1, augment=lambda x, rng: seen.append(len(x)) or x)
    assert seen == sizes and "val_loss" in history.rows[-1]


def test_a_presets_batch_shrinks_to_fit(monkeypatch):
    monkeypatch.setattr(microbatches, "MAX_BATCH_BYTES", 1_500_000)
    options = {"net": "vgg", "epochs": 1, "progress": False}
    assert pycnn.train(stripes_data(shape=(16, 16, 1)), **options).record["batch_size"] == 4
    with pytest.raises(InputError, match="--batch-size"):
        pycnn.train(stripes_data(shape=(16, 16, 1)), batch_size=16, **options)
