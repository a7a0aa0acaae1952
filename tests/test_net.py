import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pycnn import Context, Conv, Dense, Dropout, InputError, MaxPool, Net, ReLU, Tanh
from pycnn.fast.threads import BLOCK
from tests.helpers import numeric_gradient, python

LAYERS = [Conv(3, 3, pad=1), ReLU(), MaxPool(2), Dense(6), Tanh(), Dense(3)]


@pytest.fixture
def net():
    return Net((6, 4, 2), LAYERS, dtype=np.float64)


def test_backward_adds_the_scaled_gradient_of_the_summed_loss(net, rng):
    x, y = rng.normal(size=(70, 6, 4, 2)), rng.integers(3, size=70)  # two chunks
    for scale in (1, 2):
        net.forward(x)
        assert net.backward(y, scale=scale) == pytest.approx(net.cost(x, y))
    for param, gradient in zip(net.params, net.gradients, strict=True):
        expected = numeric_gradient(lambda: 70 * net.cost(x, y), param.value)
        assert_allclose(gradient, 3 * expected, atol=1e-6)


def test_the_shortcuts_give_what_the_layers_give_one_by_one(rng):
    big = Dense(400)  # listed twice
    layers = [Conv(4, 3, pad=1), ReLU(), MaxPool(2), big, Tanh(), big, Dense(3)]
    net = Net((20, 20, 1), layers, dtype=np.float64)
    assert net.params[2].value.size > BLOCK  # so that its gradient is put off
    x, y = rng.normal(size=(150, 20, 20, 1)), rng.integers(3, size=150)
    outputs = net.forward(x)
    net.backward(y)

    tape, expected = [], dict.fromkeys(net.params, 0)
    for layer in net.layers:
        x, backward = layer.forward(x, Context(False, rng))
        tape.append((layer, backward))
    assert_allclose(outputs, net.loss.outputs(x), atol=1e-12)
    dy = net.loss.loss(x, y)[1]
    for layer, backward in reversed(tape):
        dy, gradients = backward(dy)
        for param, gradient in zip(layer.params, gradients, strict=True):
            expected[param] += gradient
    for param in net.params:
        assert_allclose(param.grad, expected[param], atol=1e-10)


def test_names_and_summary(net):
    assert [param.name for param in net.params] == [
        f"{layer}.{kind}"
        for layer in ("conv1", "dense1", "dense2")
        for kind in ("weights", "biases")
    ]
    lines = [line.split() for line in net.summary().splitlines()]
    assert [line[0] for line in lines[2:5]] == ["conv1", "relu1", "maxpool1"]
    assert lines[-1][-1] == str(3 * 19 + 6 * 19 + 3 * 7)


def test_a_layer_listed_twice_is_shared_and_the_list_is_untouched():
    shared = Dense(4)
    net = Net((4,), [shared, Tanh(), shared])
    assert net.layers[0] is net.layers[2] is not shared
    assert len(net.params) == 2 and not shared.params
    assert "shared" in net.summary()


def test_bytes_are_scaled_and_one_example_is_a_batch_of_one(net, rng):
    x = rng.integers(256, size=(6, 4, 2), dtype=np.uint8)
    assert_allclose(net.forward(x), net.forward(x[None] / 255))
    assert not np.allclose(net.forward(x), net.forward(x.astype(int)))


def test_asking_does_not_disturb_a_pending_backward(net, rng):
    x, other = rng.normal(size=(2, 2, 6, 4, 2))
    outputs = net.forward(x)
    assert_array_equal(net.predict(other), net.outputs(other).argmax(axis=1))
    assert net.backward([0, 1]) == pytest.approx(-np.log(outputs[[0, 1], [0, 1]]).mean())
    with pytest.raises(InputError, match="needs a forward"):
        net.backward([0, 1])


def test_dropout_draws_anew_for_each_pass_and_each_chunk():
    net, x = Net((50,), [Dropout()]), np.ones((128, 50))
    first, second = net.forward(x, training=True), net.forward(x, training=True)
    assert len(np.unique(np.vstack([first, second]) > 0.02, axis=0)) == 256


@pytest.mark.parametrize(
    ("shape", "layers", "message"),
    [
        ((4, 4, 1), [Conv(2, 3), Conv(2, 5)], r"layer 2, Conv.*\(2, 5, 5, 2\).*\(2, 2, 2\)"),
        ((9,), [MaxPool(2)], r"MaxPool.*\(9,\).*pictures"),
        ((3,), 2 * [Dense(4)], r"layer 2, Dense.*\(4, 3\).*\(4,\)"),
        ((3,), [ReLU], "brackets"),
    ],
)
def test_a_layer_that_does_not_fit_is_named(shape, layers, message):
    with pytest.raises(InputError, match=message):
        Net(shape, layers)


def test_importing_leaves_out_what_is_slow_to_load():
    code = "import pycnn, sys; print({'matplotlib', 'click', 'PIL'} & set(sys.modules))"
    assert python("-c", code).out == "set()\n"
