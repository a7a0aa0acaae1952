import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pycnn import (
    Adam,
    BatchNorm,
    Context,
    Conv,
    CrossEntropy,
    Dense,
    Dropout,
    Frozen,
    InputError,
    Layer,
    MaxPool,
    Net,
    Param,
    PerPixel,
    Regression,
    ReLU,
    Residual,
    Softmax,
    Tanh,
)
from tests.helpers import TESTS, numeric_gradient, python, weights

LAYERS = [Conv(3, 3, pad=1), ReLU(), MaxPool(2), Dense(6), Tanh(), Dense(3)]


@pytest.fixture
def net():
    return Net((6, 4, 2), LAYERS, dtype=np.float64)


def test_backward_adds_the_scaled_gradient_of_the_summed_loss(net, rng):
    x, y = rng.normal(size=(70, 6, 4, 2)), rng.integers(3, size=70)
    for scale in (1, 2):
        net.forward(x)
        assert net.backward(y, scale=scale) == pytest.approx(net.cost(x, y))
    for param, gradient in zip(net.params, net.gradients, strict=True):
        expected = numeric_gradient(lambda: 70 * net.cost(x, y), param.value)
        assert_allclose(gradient, 3 * expected, atol=1e-6)


def test_the_fast_kernels_give_what_the_layers_give_one_by_one(rng):
    big = Dense(400)  # listed twice, and large
    layers = [Conv(4, 3, pad=1), ReLU(), MaxPool(2), big, Tanh(), big, Dense(3)]
    net = Net((20, 20, 1), layers, dtype=np.float64)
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


def test_dropout_draws_anew_for_each_pass_and_each_example():
    net, x = Net((50,), [Dropout()]), np.ones((128, 50))
    first, second = net.forward(x, training=True), net.forward(x, training=True)
    assert len(np.unique(np.vstack([first, second]) > 0.02, axis=0)) == 256


@pytest.mark.parametrize(
    ("shape", "layers", "message"),
    [
        ((4, 4, 1), [Conv(2, 3), Conv(2, 5)], r"layer 2, Conv.*\(2, 5, 5, 2\).*\(2, 2, 2\)"),
        ((9,), [MaxPool(2)], r"MaxPool.*\(9,\).*images"),
        ((3,), 2 * [Dense(4)], r"layer 2, Dense.*\(4, 3\).*\(4,\)"),
        ((3,), [ReLU], "brackets"),
        (784, [Dense(2)], r"\(784,\)"),
        ((3,), "lenet", r"presets\.get\('lenet'\)"),
        ((3,), [Dense(2), Softmax()], r"loss=\.\.\."),
    ],
)
def test_a_layer_that_does_not_fit_is_named(shape, layers, message):
    with pytest.raises(InputError, match=message):
        Net(shape, layers)


def test_importing_leaves_out_what_is_slow_to_load():
    code = "import pycnn, sys; print({'matplotlib', 'click', 'PIL'} & set(sys.modules))"
    assert python("-c", code).out == "set()\n"


def test_no_layer_knows_the_fast_code():
    sources = [path.read_text("utf-8") for path in (TESTS.parent / "pycnn/layers").glob("*.py")]
    assert len(sources) > 10 and not any("pycnn.fast" in text for text in sources)


def test_activations_are_the_layers_outputs_by_name(net, rng):
    x = rng.normal(size=(2, 6, 4, 2))
    found = net.activations(x)
    assert list(found) == ["conv1", "relu1", "maxpool1", "dense1", "tanh1", "dense2"]
    assert_allclose(found["relu1"], np.maximum(found["conv1"], 0))
    assert_allclose(found["dense2"], net.scores(x))
    assert net["dense2"] is net.layers[-1]
    with pytest.raises(InputError, match="conv1, relu1"):
        net["conv9"]


def test_the_input_gradient_is_the_summed_losss_at_the_scaled_values(net, rng):
    x, y = rng.integers(256, size=(2, 6, 4, 2), dtype=np.uint8), [0, 2]
    scaled = x / 255
    expected = numeric_gradient(lambda: 2 * net.cost(scaled, y), scaled)
    assert_allclose(net.input_gradient(x, y), expected, atol=1e-7)
    assert net.input_gradient(x[0], 0).shape == x[0].shape
    assert not any(gradient.any() for gradient in net.gradients)


def test_zero_grad_keeps_a_pass_by_hand_out_of_the_next_step(net, rng):
    x, other = rng.normal(size=(2, 6, 4, 2)), copy.deepcopy(net)
    net.forward(x), net.backward([0, 1]), net.zero_grad()
    for one in (net, other):
        Adam(one, batch_size=2).train(x, [2, 2])
    assert_array_equal(weights(net), weights(other))


@pytest.mark.parametrize(
    ("init", "variance"), [("lecun", 1 / 400), ("he", 2 / 400), ("xavier", 2 / 2000), ("zeros", 0)]
)
def test_initial_weights(init, variance):
    w = Net((8, 8, 16), [Conv(64, 5)], init=init).params[0].value  # fan-in 400, fan-out 1,600
    assert w.var() == pytest.approx(variance, rel=0.05)


def test_a_net_is_pickled_between_forward_and_backward(net, rng):
    outputs = net.forward(x := rng.normal(size=(2, 6, 4, 2)))
    assert_array_equal(pickle.loads(pickle.dumps(net)).forward(x), outputs)
    assert net.backward([0, 1]) > 0


def test_reusing_trained_layers_gets_a_warning_unless_they_are_frozen(net, rng):
    Net(net.input_shape, net.layers)  # not yet trained
    Adam(net, batch_size=1).train(rng.normal(size=(6, 4, 2)), 0)
    with pytest.warns(UserWarning, match="transfer"):
        Net(net.input_shape, [*net.layers[:-1], Dense(5)])
    kept = Net(net.input_shape, [Frozen(net.layers[:-1]), Dense(5)], dtype=np.float64)
    assert_array_equal(kept.params[0].value, net.params[0].value)


def test_images_that_a_dataset_would_have_scaled_get_a_warning(reader, mnist):
    with pytest.warns(UserWarning, match="uint8"):
        reader.predict(mnist.test.images[:2].astype(int))


@pytest.mark.parametrize("gather", [np.sum, lambda a: a.sum(axis=(0, 1)), lambda a: a])
def test_a_gradient_of_the_wrong_shape_is_not_broadcast(gather):
    class Gain(Layer):
        def build(self, input_shape, rng):
            self.params = [Param("gain", np.ones(input_shape))]

        def forward(self, x, ctx):
            return x * self.params[0].value, lambda dy: (None, [gather(dy * x)])

    with pytest.raises(InputError, match=r"gain1\.gain, of shape \(3, 2\)"):
        Adam(Net((3, 2), [Gain(), Dense(2)])).train(np.ones((2, 3, 2)), [0, 1])


@pytest.mark.parametrize("layer", ["conv1", "conv2", "conv2#2", "residual1", "dense1", None])
def test_the_input_gradient_from_any_layer(layer, rng):
    body = [twice := Conv(2, 3, pad=1), Tanh(), twice]
    net = Net((3, 3, 1), [Conv(2, 1), Residual(body), Dense(2)], dtype="f8")
    x, name = rng.normal(size=(2, 3, 3, 1)), layer or "dense1"
    dy = rng.normal(size=net.activations(x)[name].shape)
    expected = numeric_gradient(lambda: np.sum(net.activations(x)[name] * dy), x)
    assert_allclose(net.input_gradient(x, layer=layer, dy=dy), expected, atol=1e-7)
    assert_allclose(net.input_gradient(x[0], layer=layer, dy=dy[0]), expected[0], atol=1e-7)
    with pytest.raises(InputError, match="either the targets y, or dy"):
        net.input_gradient(x, layer=layer)


def test_activations_in_training_are_the_next_passs_and_change_nothing(rng):
    net, x = Net((4,), [BatchNorm(), Dropout()], loss=Regression()), rng.normal(size=(6, 4))
    found = net.activations(x, training=True)
    assert not net.buffers[0].value.any()
    assert_allclose(found["batchnorm1"].std(axis=0), 1, rtol=1e-3)
    assert_allclose(found["dropout1"], net.forward(x, training=True), atol=1e-6)


def test_dropouts_draws_follow_from_the_seed_and_the_pass():
    net, x = Net((40,), [Dropout()], loss=Regression(), seed=7), np.ones((1, 40))
    for count in (1, 2):
        kept = np.random.default_rng([7, count]).random((1, 40), np.float32) >= 0.5
        assert_array_equal(net.forward(x, training=True), 2 * kept)


def test_a_pass_that_overflows_leaves_the_buffers_finite():
    net = Net((1,), [BatchNorm(), Dense(1)], loss=Regression(), fast=False)
    net.forward([[3e38], [-3e38]], training=True)
    assert [buffer.value.item() for buffer in net.buffers] == [0, 1]


def test_predictions_and_accuracy_follow_the_losss_outputs(rng):
    class Lowest(Softmax):
        def outputs(self, scores):
            return -scores

    net, x = Net((3,), [Dense(4)], loss=Lowest()), rng.normal(size=(9, 3))
    assert_array_equal(net.predict(x), lowest := net.scores(x).argmin(axis=1))
    assert Adam(net).train(x, lowest).accuracy == 1
    assert np.isnan(Adam(Net((3,), [Dense(1)], loss=Regression())).train(x, lowest).accuracy)


@pytest.mark.parametrize("height", [1, 2, 3])
def test_one_examples_targets_need_no_batch_axis(height, rng):
    x, mask = rng.random((height, 2, 1)), rng.integers(2, size=(height, 2))
    for layer, loss, y in [
        (Conv(2, 1), PerPixel(Softmax()), mask),
        (Conv(1, 1), PerPixel(Regression()), x),
        (Dense(2), CrossEntropy(), np.array([0.25, 0.75])),
    ]:
        net = Net(x.shape, [layer], loss=loss)
        assert net.cost(x, y) == net.cost(x, y[None]) == pytest.approx(net.cost([x, x], [y, y]))
    net = Net(x.shape, [Conv(2, 1)], loss=PerPixel(Softmax()))
    assert Adam(net).train(x, mask).accuracy == np.mean(net.predict(x)[0] == mask)


def test_flat_bytes_as_targets_of_regression_get_a_warning(rng):
    x = rng.integers(256, size=(2, 4, 4, 1), dtype=np.uint8)
    net = Net(x.shape[1:], [Dense(16)], loss=Regression())
    with pytest.warns(UserWarning, match="PerPixel"):
        unscaled = net.cost(x, x.reshape(2, 16))
    assert unscaled == net.cost(x, x.reshape(2, 16).astype(int))


def test_a_notebook_shows_the_summary_as_it_prints_and_a_params_shape(net):
    assert isinstance(net.summary(), str) and repr(net.summary()) == str(net)
    assert repr(net.params[0]).startswith("Param(name='conv1.weights', shape=(3, 3, 3, 2)")
