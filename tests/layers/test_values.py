"""The forward passes, which a gradient check cannot see."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pycnn import (
    AvgPool,
    BatchNorm,
    Context,
    Conv,
    Dense,
    Dropout,
    GlobalAvgPool,
    InputError,
    LocalResponseNorm,
    Maxout,
    MaxPool,
    Net,
    Normalize,
    ReLU,
    Residual,
    Sigmoid,
    Tanh,
    TreeDense,
)


def forward(layer, x, training=False):
    return layer.forward(np.asarray(x, float), Context(training, np.random.default_rng(0)))


@pytest.mark.parametrize(
    ("layer", "expected"),
    [
        (ReLU(), [0, 0, 0, 1, 1000]),
        (Sigmoid(), [0, 0.2689414214, 0.5, 0.7310585786, 1]),
        (Tanh(), [-1, -0.7615941560, 0, 0.7615941560, 1]),
    ],
)
def test_activations_out_to_a_thousand(layer, expected):
    y, backward = forward(layer, [[-1000, -1, 0, 1, 1000]])
    assert_allclose(y[0], expected, atol=1e-9)
    assert np.isfinite(backward(np.ones_like(y))[0]).all()


def test_dense_flattens_by_row_column_and_channel(rng):
    net, x = Net((2, 3, 4), [Dense(5)], dtype=np.float64), rng.normal(size=(6, 2, 3, 4))
    w = net.params[0].value.reshape(5, 2, 3, 4)
    assert_allclose(net.scores(x), np.einsum("nyxc,uyxc->nu", x, w))


def test_dropout_scales_the_survivors_in_training_only():
    x = np.ones((100, 1000))
    y, _ = forward(Dropout(0.1), x, training=True)
    assert_allclose(np.unique(y), [0, 1 / 0.9])
    assert np.mean(y == 0) == pytest.approx(0.1, abs=0.005)
    assert_array_equal(forward(Dropout(0.1), x)[0], x)


@pytest.mark.parametrize("size", [1, 2, 3, 5, 20])
def test_normalisation_matches_a_loop(size, rng):
    x = rng.normal(size=(2, 6))
    y, _ = forward(LocalResponseNorm(size, k=1.5, alpha=3, beta=0.6), x)
    for n, c in np.ndindex(x.shape):
        near = x[n, max(0, c - size // 2) : c + (size - 1) // 2 + 1]
        assert y[n, c] == pytest.approx(x[n, c] / (1.5 + 3 / size * np.sum(near**2)) ** 0.6)


def test_maxout_takes_adjacent_channels_and_passes_on_its_depth():
    assert_array_equal(forward(Maxout(2), [[1, 5, 4, 2, 9]])[0], [[5, 4]])
    assert Net((3, 3, 6), [Maxout(3), Conv(1, 1)]).params[0].value.shape == (1, 1, 1, 2)


def test_padding_never_wins_and_a_tie_has_one_winner():
    y, backward = forward(MaxPool(3, stride=3, pad=1), np.full((1, 2, 2, 1), -7))
    assert y.item() == -7
    assert sorted(backward(np.ones_like(y))[0].flat) == [0, 0, 0, 1]


def test_average_pooling_counts_padding_as_zeros():
    x = np.arange(1, 5).reshape(1, 2, 2, 1)
    assert forward(AvgPool(2, pad=1), x)[0].ravel().tolist() == [0.25, 0.5, 0.75, 1]
    assert forward(GlobalAvgPool(), x)[0].tolist() == [[2.5]]
    assert forward(Normalize([1, 2], [2, 4]), [[3, 4]])[0].tolist() == [[1, 0.5]]


def test_batch_norm_on_its_own_by_hand():
    (layer := BatchNorm(momentum=0.5, eps=1e-12)).build((1,), None)
    assert_allclose(forward(layer, [[1], [5]], training=True)[0], [[-1], [1]])
    assert [buffer.value.item() for buffer in layer.buffers] == [
        1.5,
        4.5,
    ]  # from 0 and 1 to 3 and 8
    assert_allclose(forward(layer, [[6]])[0], [[4.5**0.5]])
    with pytest.raises(InputError, match="no variance"):
        forward(layer, [[6]], training=True)


def test_initial_weights_are_centred_and_keep_a_signals_size():
    w, b = (param.value for param in Net((8, 8, 16), [Conv(64, 5)]).params)
    assert abs(w.mean()) < 0.002
    assert w.var() == pytest.approx(1 / 400, rel=0.05)
    assert not b.any()


def test_a_class_in_a_tree_has_the_sum_of_the_offsets_above_it(rng):
    net = Net((3,), [TreeDense([[0, 2], 1])], dtype=np.float64)
    root, pair, leaf0, leaf2, leaf1, _ = net.params
    assert not root.value.any() and not pair.value.any() and leaf0.value.all()
    assert [(p.rate_mul, p.l2_mul) for p in (root, pair, leaf1)] == [
        (1 / k, 1 / k) for k in (3, 2, 1)
    ]
    root.value[...], pair.value[...] = rng.normal(size=(2, 1, 3))
    w = root.value + np.vstack([pair.value + leaf0.value, leaf1.value, pair.value + leaf2.value])
    assert_allclose(net.scores(np.eye(3)), w.T)


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        *[(Normalize, (0, 0)), (Normalize, ("a", 1)), (Residual, (ReLU(),)), (Residual, ([ReLU],))],
        *[(Conv, (0, 3)), (Conv, (2, 2.5)), (Dense, (-1,)), (Dense, (True,)), (Dropout, (1,))],
        *[
            (MaxPool, (0,)),
            (TreeDense, ([0, 0],)),
            (TreeDense, ([0, [2]],)),
            (TreeDense, ([0, []],)),
        ],
    ],
)
def test_impossible_options_are_refused(kind, arguments):
    with pytest.raises(InputError):
        kind(*arguments)
