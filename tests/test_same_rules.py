"""A student's layers, losses, optimizers and loops get the same rules as pycnn's own."""

import copy
import functools
import inspect
import sys
import types
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import pycnn
from pycnn import (
    SGD,
    Adam,
    BatchNorm,
    Concat,
    Conv,
    Dense,
    Dropout,
    InputError,
    Layer,
    MaxPool,
    Net,
    ReLU,
    Reshape,
    Setting,
    Tanh,
    Trainer,
    TreeDense,
    Upsample,
)
from pycnn.layers.nesting import walk
from tests.helpers import nested_layers, small_jobs, weights

both_speeds = pytest.mark.parametrize("fast", [True, False])
LOSSES = [  # and how to make targets of class numbers
    (pycnn.Softmax(), np.asarray),
    (pycnn.SVM(), np.asarray),
    (pycnn.CrossEntropy(smoothing=0.1), np.asarray),
    (pycnn.Regression(), np.eye(3).__getitem__),
    (pycnn.ScaledRegression(1, 2), np.eye(3).__getitem__),
    (pycnn.BinaryCrossEntropy(), np.eye(3).__getitem__),
]


@functools.cache
def subclass(kind):
    return type(kind.__name__, (kind,), {"__module__": "student"})


@functools.cache
def plain_copy(kind):
    """The class's text, run in a student's file that has the same imports."""
    module = sys.modules[name] = types.ModuleType(name := f"students_{kind.__name__}")
    vars(module).update(vars(inspect.getmodule(kind)), __name__=name)
    exec(inspect.getsource(kind), vars(module))
    return getattr(module, kind.__name__)


def learned(net):
    return np.concatenate([a.ravel() for a in net.arrays().values()])


@pytest.mark.filterwarnings("ignore:no hidden weights")
@given(
    hidden=nested_layers(),
    loss=st.sampled_from(LOSSES),
    optimizer=st.sampled_from(pycnn.trainers.TRAINERS),
    redone=st.sampled_from([subclass, plain_copy]),
    init=st.sampled_from(["lecun", "he", "xavier"]),
    chance=st.randoms(),
)
@settings(max_examples=30)
def test_a_subclass_or_a_copy_learns_as_the_original(hidden, loss, optimizer, redone, init, chance):
    front = [Reshape((6, -1, 3)), Concat([[], [MaxPool(2), Upsample()]]), Conv(3, 1)]
    ours = [*front, *hidden, Dense(4), TreeDense([[0, 1], 2])]
    theirs, (our_loss, as_targets) = copy.deepcopy(ours), loss
    their_loss = copy.copy(our_loss)
    for thing in {id(k): k for k, _ in [*walk(theirs), (their_loss, 0)]}.values():
        thing.__class__ = redone(type(thing)) if chance.random() < 0.7 else type(thing)
    x, y = np.random.default_rng(0).normal(size=(8, 144)), as_targets(np.arange(8) % 3)
    options = {"eps": 0.01} if hasattr(optimizer, "eps") else {}  # or rounding is magnified

    def results(layers, loss, optimizer, fast):
        net = Net((144,), layers, loss=loss, dtype="f8", init=init, fast=fast)
        with small_jobs():
            result = optimizer(net, batch_size=4, l2_decay=0.1, **options).train(x, y)
        found = learned(net), net.outputs(x), net.input_gradient(x, y), result.loss, result.accuracy
        return np.concatenate([np.ravel(a) for a in found])

    expected = results(ours, our_loss, optimizer, False)
    assert_allclose(results(theirs, their_loss, redone(optimizer), False), expected, 1e-12, 1e-12)
    assert_allclose(results(theirs, their_loss, redone(optimizer), True), expected, 1e-6, 1e-8)


@dataclass
class Doubling(Layer):
    """It writes through a flat view, which is a copy unless its array is in C order."""

    flatten: str

    def doubled(self, a):
        out = np.zeros_like(a)
        (out.ravel() if self.flatten == "ravel" else out.reshape(-1))[...] = 2 * a.reshape(-1)
        return out

    def forward(self, x, ctx):
        return self.doubled(x), lambda dy: (self.doubled(dy), [])


@both_speeds
@pytest.mark.parametrize("flatten", ["ravel", "reshape"])
def test_a_layer_may_write_through_a_flat_view(flatten, fast, rng):
    x, found = np.asfortranarray(rng.normal(size=(4, 6, 6, 2))), []
    for layer in (Doubling(flatten), pycnn.Normalize(0, 0.5)):
        inner = Concat([[layer], [pycnn.Residual([layer, Conv(3, 3, pad=1)])]])
        net = Net(x.shape[1:], [layer, Conv(3, 3), layer, inner, Dense(2)], dtype="f8", fast=fast)
        SGD(net, batch_size=4).train(x, [0, 1, 1, 0])
        found.append([*weights(net), *net.input_gradient(x, [0] * 4).ravel()])
    assert_allclose(*found, atol=1e-12)


@both_speeds
def test_a_layer_sees_each_example_once_a_step(fast):
    seen = []

    class Counting(Layer):
        def forward(self, x, ctx):
            seen.append(len(x))
            return x, lambda dy: (dy, [])

    net = Net((2,), [Dense(2), Counting(), Dense(2)], fast=fast)
    seen.clear()
    SGD(net, batch_size=600).train(np.ones((600, 2)), np.zeros(600))
    assert seen == [600] and net.capacity < 600  # it might look across them
    seen.clear()
    net.outputs(np.ones((600, 2)))
    assert seen[-2:] == [net.capacity, 600 - net.capacity]  # outside training, memory is bounded


@pytest.mark.parametrize(
    "each", [lambda x: np.array([e.T for e in x]), lambda x: x.mT + 0 * x.mean(axis=(0, 1, 2))]
)
def test_a_layer_need_not_take_a_batch_of_no_examples(each):
    class Turning(Layer):
        def forward(self, x, ctx):
            return each(x), None

    assert Net((2, 3), [pycnn.Frozen([Turning()]), ReLU()]).shapes == [(3, 2)] * 2


@both_speeds
@pytest.mark.parametrize("returned", [lambda y: y, lambda y: (y, None)])
def test_a_missing_backward_is_named(returned, fast):
    class Forgetful(Layer):
        def forward(self, x, ctx):
            return returned(x)

    with pytest.raises(InputError, match=r"^Forgetful\(\)'s forward.*backward"):
        SGD(Net((2,), [Dense(2), Forgetful()], fast=fast)).train(np.ones((2, 2)), [0, 1])


@both_speeds
@pytest.mark.parametrize(("dx", "found"), [(None, "None"), (np.ones((1, 2)), r"\(1, 2\)")])
def test_a_dx_of_the_wrong_shape_is_named(dx, found, fast):
    class Wrong(Layer):
        def forward(self, x, ctx):
            return x, lambda dy: (dx, [])

    with pytest.raises(InputError, match=rf"^Wrong\(\)'s backward.*\(3, 2\), not {found}"):
        SGD(Net((2,), [Dense(2), Wrong()], fast=fast)).train(np.ones((3, 2)), [0, 1, 0])


def test_what_a_layer_drew_when_it_was_built_is_kept_inside_frozen(rng):
    class Shuffle(Layer):
        def build(self, input_shape, rng):
            self.order = rng.permutation(input_shape[0])

        def forward(self, x, ctx):
            return x[:, self.order], None

    net, x = Net((9,), [Shuffle()], seed=1), rng.random((2, 9))
    assert_array_equal(Net((9,), [pycnn.Frozen(net.layers)]).scores(x), net.scores(x))
    assert (Net((9,), net.layers).scores(x) != net.scores(x)).any()
    assert list(vars(net.layers[0])) == ["order"]


def test_an_update_gets_the_whole_parameter(rng):
    class Normalised(SGD):
        def update(self, i, j, gij, p):
            g = gij.reshape(self.net.params[i].value.shape)
            p[j] -= (g / np.linalg.norm(g)).ravel()

    net = Net((700,), [Dense(300)], dtype="f8")
    before = net.params[0].value.copy()
    Normalised(net, batch_size=2).train(rng.random((2, 700)), [0, 1])
    assert np.linalg.norm(net.params[0].value - before) == pytest.approx(1)


@both_speeds
@pytest.mark.parametrize("finish", ["step", "flush", "take_step"])
def test_a_loop_of_ones_own_is_bit_identical_to_train(finish, fast, rng):
    layers = [Conv(4, 3), BatchNorm(), ReLU(), Dropout(), Dense(3)]
    nets = [Net((6, 6, 1), layers, fast=fast) for _ in range(2)]
    options = {"batch_size": 5, "l2_decay": 0.1, "loss_scale": 8, "max_norm": 0.9}
    by_hand, by_train = (Adam(net, **options) for net in nets)
    for x, y in zip(rng.random((3, 5, 6, 6, 1)), rng.integers(3, size=(3, 5)), strict=True):
        by_train.train(x, y)
        nets[0].forward(x, training=True), nets[0].backward(y, scale=8)
        getattr(by_hand, finish)()
    assert_array_equal(*map(learned, nets))
    assert by_hand.t == nets[0].steps == 3


def test_a_step_averages_over_the_examples_since_the_last():
    net = Net((1,), [Dense(1)], init="zeros")
    trainer = SGD(net, learning_rate=1, momentum=0)
    for dy in ([[100]], None, [[1], [2]], [[6]]):
        net.zero_grad() if dy is None else (net.forward(np.ones_like(dy)), net.backward_from(dy))
    trainer.step()
    assert weights(net).tolist() == [-3, -3]
    with pytest.raises(InputError, match="no gradient"):
        trainer.step()


def test_a_setting_may_be_called_step():
    @dataclass(kw_only=True)
    class Fixed(Trainer):
        step: Setting = 0.25

        def update(self, i, j, gij, p):
            p[j] -= self.settings[i].step * np.sign(gij)

    trainer = Fixed(Net((1,), [Dense(2)], init="zeros"), batch_size=2)
    trainer.train(np.ones((3, 1)), [0, 0, 0]), trainer.flush()
    assert weights(trainer.net).tolist() == [0.5, -0.5] * 2


def test_two_nets_in_a_row_learn_as_one(rng):
    whole = Net((3,), [Dense(4), Tanh(), Dense(2)], dtype="f8")
    front, x = Net((3,), [Dense(4), Tanh()], dtype="f8"), rng.random((2, 3))
    back = Net((2, 2, 1), [pycnn.Frozen(whole.layers[2:])], dtype="f8")
    whole.forward(x), whole.backward([0, 1]), front.forward(x)
    with pytest.raises(InputError, match=r"\(2, 4\), found \(4, 2\)"):
        front.backward_from(np.ones((4, 2)))
    front.backward_from(back.input_gradient(front.scores(x).reshape(2, 2, 2, 1), [0, 1]))
    assert_allclose(front.gradients[0], whole.gradients[0])
