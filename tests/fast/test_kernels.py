"""Every fast kernel against its plain layers, and those against loops, on random shapes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from pycnn import (
    Adam,
    BatchNorm,
    Concat,
    Context,
    Conv,
    Dense,
    Frozen,
    MaxPool,
    Net,
    Regression,
    ReLU,
    Tanh,
    Upsample,
    chain,
    presets,
)
from pycnn.fast import arrays, conv, fourier, im2col, updates, winograd
from pycnn.fast.kernels import run_kernels
from pycnn.fast.threads import computing
from pycnn.layers.chain import params_of
from tests import nested_loops
from tests.helpers import nested_layers, randomise, small_jobs, weights

ALGORITHMS = {
    "im2col": im2col.convolve,
    "row im2col": im2col.convolve_rows,
    "fourier": fourier.convolve,
    "winograd": winograd.convolve,
}


@st.composite
def windows(draw, most_pad, size=None, most_stride=4):
    """A batch's shape, and a size, stride and padding that fit it."""
    size = size or draw(st.integers(1, 5))
    stride, pad = draw(st.integers(1, most_stride)), draw(st.integers(0, most_pad(size)))
    side, few = st.integers(max(1, size - 2 * pad), 11), st.integers(1, 3)
    return draw(st.tuples(few, side, side, few)), size, stride, pad


def fast_and_plain(layers, x, training=True):
    """y, dx and the gradients, from the fast kernels and from the plain layers."""
    net = randomise(Net(x.shape[1:], layers, dtype=np.float64))
    for fast in (True, False):
        ctx = Context(training, np.random.default_rng(0), updates={})
        with computing():
            y, backward = (run_kernels if fast else chain)(net.layers, x, ctx)
            dx, gradients = backward(np.cos(np.arange(y.size)).reshape(y.shape))
        pairs = zip(params_of(net.layers), gradients, strict=True)
        gradients = [gradient for param, gradient in pairs if not param.frozen]
        yield [y, dx, *gradients, *ctx.updates.values()]


def assert_kernels_agree(layers, x, training=True, atol=1e-10):
    with small_jobs():
        for fast, plain in zip(*fast_and_plain(layers, x, training), strict=True):
            assert_allclose(fast, plain, atol=atol)


@given(window=windows(most_pad=lambda size: size + 1), filters=st.integers(1, 3))
@settings(max_examples=40)
def test_the_plain_convolution_is_the_loops(window, filters):
    (shape, size, stride, pad), rng = window, np.random.default_rng(0)
    net = randomise(Net(shape[1:], [Conv(filters, size, stride=stride, pad=pad)], dtype="f8"))
    x, (w, b) = rng.normal(size=shape), (param.value for param in net.params)
    y, backward = net.layers[0].forward(x, Context(True, rng))
    assert_allclose(y, nested_loops.convolve(x, w, b, stride, pad), atol=1e-11)
    dx, gradients = backward(dy := rng.normal(size=y.shape))
    for a, b in zip(
        [dx, *gradients], nested_loops.convolve_backward(x, w, dy, stride, pad), strict=True
    ):
        assert_allclose(a, b, atol=1e-11)


@given(window=windows(most_pad=lambda size: size - 1))
def test_pooling_with_many_ties(window):
    (shape, size, stride, pad), rng = window, np.random.default_rng(0)
    x, pool = rng.integers(-3, 1, shape).astype(float), MaxPool(size, stride=stride, pad=pad)
    y, backward = pool.forward(x, Context(True, rng))
    assert_array_equal(y, nested_loops.max_pool(x, size, stride, pad))
    dy = rng.normal(size=y.shape)
    assert_allclose(
        backward(dy)[0], nested_loops.max_pool_backward(x, dy, size, stride, pad), atol=1e-12
    )
    assert_kernels_agree([pool], x)


def test_the_loops_themselves_on_paper():
    x, w = np.arange(9.0).reshape(1, 3, 3, 1), np.array([1.0, 2, 0, -1]).reshape(1, 2, 2, 1)
    assert nested_loops.convolve(x, w, np.array([10]), 1, 0).ravel().tolist() == [8, 10, 14, 16]
    assert nested_loops.max_pool(x, 2, 1, 0).ravel().tolist() == [4, 5, 7, 8]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@given(data=st.data(), filters=st.integers(1, 12), bias=st.booleans())
def test_each_convolution_algorithm(algorithm, data, filters, bias):
    shapes = windows(lambda k: 2, 3, 1) if algorithm == "winograd" else windows(lambda k: k + 1)
    shape, size, stride, pad = data.draw(shapes)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(conv, "choose_algorithm", lambda *_: ALGORITHMS[algorithm])
        layer = Conv(filters, size, stride=stride, pad=pad, bias=bias)
        assert_kernels_agree([layer], np.random.default_rng(0).normal(size=shape))


@given(
    window=windows(lambda k: k + 1, most_stride=1), filters=st.integers(1, 3), bias=st.booleans()
)
def test_a_convolution_fused_with_its_pooling(window, filters, bias):
    (count, height, width, channels), size, _, pad = window
    x = np.random.default_rng(0).normal(size=(count, height + 1, width + 1, channels))
    assert_kernels_agree([Conv(filters, size, pad=pad, bias=bias), ReLU(), MaxPool(2)], x)


@given(
    shape=st.tuples(*[st.integers(2, 7)] * 4),
    after=st.integers(0, 2),
    training=st.booleans(),
    fixed=st.booleans(),
    offset=st.sampled_from([0, 1000]),
)
def test_batch_norm_and_what_follows_it(shape, after, training, fixed, offset):
    layers = [BatchNorm(fixed_statistics=fixed), ReLU(), MaxPool(2)][: 1 + after]
    x = offset + np.random.default_rng(0).normal(size=shape)
    assert_kernels_agree(layers, x, training, atol=1e-9)


@given(nested_layers(depth=2), nested_layers(depth=2), st.integers(1, 3), st.booleans())
@settings(max_examples=20)
def test_branches_that_are_joined(fine, coarse, factor, training):
    layers = [Concat([[], fine, [MaxPool(factor), *coarse, Conv(2, 1), Upsample(factor)]])]
    assert_kernels_agree(layers, np.random.default_rng(0).normal(size=(3, 6, 12, 3)), training)
    assert_kernels_agree([Concat([[Dense(2)], []])], np.arange(6.0).reshape(2, 3))


@given(
    deeper=st.sampled_from([[], [Conv(2, 1)], [Frozen([Conv(2, 1)])]]) | nested_layers(depth=2),
    window=windows(lambda k: k - 1, most_stride=2),
    bias=st.booleans(),
    training=st.booleans(),
)
@settings(max_examples=40)
def test_a_skip_connection_and_its_convolution(deeper, window, bias, training):
    _, size, stride, pad = window
    join = Concat([[], [MaxPool(2), *deeper, Upsample()]])
    layers = [join, Conv(4, size, stride=stride, pad=pad, bias=bias), BatchNorm()]
    assert_kernels_agree(layers, np.random.default_rng(0).normal(size=(3, 6, 8, 3)), training, 1e-9)


@pytest.mark.parametrize(
    "layers",
    [
        [Upsample(3), Conv(2, 1)],
        [Upsample(), Conv(2, 1, pad=1)],
        [Upsample(), Conv(2, 1, stride=3)],
        [Concat([[], [Tanh()]]), Conv(2, 1)],
        [Frozen([Conv(2, 1)]), Concat([[], [Frozen([MaxPool(2)]), Upsample()]]), Conv(2, 1)],
        [Concat([[Dense(90)], [Dense(2)]])],
    ],
    ids=str,
)
def test_the_first_layer_that_learns_gets_its_gradient_whatever_it_is_fused_with(layers, rng):
    x, found = rng.normal(size=(3, 4, 6, 3)), []
    for fast in (True, False):
        net = Net(x.shape[1:], layers, loss=Regression(), dtype=np.float64, fast=fast)
        with small_jobs():
            net.backward(np.ones_like(net.forward(x, training=True)))
        found.append(np.concatenate([gradient.ravel() for gradient in net.gradients]))
    assert found[1].any()
    assert_allclose(*found, atol=1e-10)


@given(nested_layers(), st.integers(2, 9), st.booleans())
@settings(max_examples=60)
def test_random_nets_learn_and_predict_as_the_plain_ones(layers, count, negative_scales):
    rng, found = np.random.default_rng(0), []
    x, y = rng.normal(size=(count, 9, 8, 3)), rng.integers(3, size=count)
    for fast in (True, False):
        net = Net(x.shape[1:], [*layers, Dense(3)], dtype=np.float64, fast=fast)
        randomise(net, spread=1 if negative_scales else 0.1)
        with small_jobs():
            outputs = net.forward(x, training=True)
            net.backward(y)
            buffers = [buffer.value for buffer in net.buffers]
            found.append(
                [outputs, *net.gradients, *buffers, net.scores(x), net.input_gradient(x, y)]
            )
    for fast, plain in zip(*found, strict=True):
        assert_allclose(fast, plain, atol=1e-9 * max(1, abs(plain).max()))


@pytest.mark.parametrize("preset", presets.NAMES)
def test_presets_take_the_same_steps_as_the_plain_ones(preset, rng):
    x, y, found = rng.random((24, 24, 24, 3)), rng.integers(3, size=24), []
    for fast in (True, False):
        net = Net(x.shape[1:], [*presets.get(preset), Dense(3)], dtype=np.float64, fast=fast)
        Adam(net, batch_size=12, eps=1e-3).train(x, y)
        found.append(weights(net))
    assert_allclose(*found, atol=1e-10)


@pytest.mark.parametrize(
    ("algorithm", "size", "channels"),
    [("im2col", 3, 64), ("row im2col", 5, 3), ("fourier", 5, 32), ("winograd", 3, 64)],
)
def test_float32_error_at_full_size(algorithm, size, channels, rng, monkeypatch):
    """The bound that docs/speed.md states."""
    monkeypatch.setattr(conv, "choose_algorithm", lambda *_: ALGORITHMS[algorithm])
    x, found = rng.random((32, 14, 14, channels)), []
    for dtype, fast in (("f4", True), ("f8", False)):
        layers = Net(x.shape[1:], [Conv(64, size, pad=size // 2)], dtype=dtype).layers
        ctx = Context(True, rng)
        with computing():
            y, backward = (run_kernels if fast else chain)(layers, x.astype(dtype), ctx)
            dx, gradients = backward(np.random.default_rng(1).normal(size=y.shape).astype(dtype))
        found.append([y, dx, *gradients])
    for single, double in zip(*found, strict=True):
        assert single.dtype == np.float32
        assert_allclose(single, double, rtol=0, atol=1e-5 * abs(double).max())


@pytest.mark.parametrize("width", [7, 4096, 4098, 5001])
def test_smaller_products_along_any_side_make_the_whole_product(width, rng):
    small, wide = rng.normal(size=(30, 40)), rng.normal(size=(2, 40, width))
    with computing():
        for a, b in (small, wide), (wide.mT, small.T), (wide, wide[:, :30].mT):
            assert_allclose(arrays.matmul(a, b), a @ b, atol=1e-10)


@pytest.mark.parametrize(("dtype", "left"), [("f4", [0, 0, 1e-20]), ("f8", [1e-33, -1e-40, 1e-20])])
def test_only_tiny_float32_numbers_are_cleared(dtype, left):
    net = Net((3,), [Dense(1)], dtype=dtype)
    net.params[0].value[0] = 1e-33, -1e-40, 1e-20
    Adam(net, batch_size=1).train(np.zeros((updates.CLEAR_EVERY, 3)), np.zeros(updates.CLEAR_EVERY))
    assert_array_equal(net.params[0].value[0], np.array(left, dtype))


@pytest.mark.parametrize(
    ("shape", "filters", "size", "stride", "expected"),
    [
        ((64, 28, 28, 1), 32, 5, 1, "row im2col"),
        ((64, 14, 14, 32), 64, 5, 1, "fourier"),
        ((64, 16, 16, 64), 64, 3, 1, "winograd"),
        ((16, 56, 56, 64), 128, 3, 2, "im2col"),
        ((64, 16, 16, 64), 64, 1, 1, "im2col"),
    ],
)
def test_each_algorithm_is_chosen_where_it_wins(shape, filters, size, stride, expected):
    w = np.zeros((filters, size, size, shape[3]))
    chosen = conv.choose_algorithm(np.empty(shape), arrays.Filters(w, None, stride, size // 2, {}))
    assert chosen is ALGORITHMS[expected]


def test_a_change_to_the_layers_between_passes_takes_effect(rng):
    x, found = rng.normal(size=(5, 8, 8, 1)), []
    for fast in (True, False):
        layers = [Conv(4, 3, pad=1), ReLU(), MaxPool(2), Dense(3)]
        net = Net(x.shape[1:], layers, dtype=np.float64, fast=fast)
        net.scores(x)
        net.layers[1] = Tanh()
        net.layers[2].size, net.layers[2].pad = 3, 1
        found.append(net.scores(x))
    assert_allclose(*found, atol=1e-12)
