import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from pycnn import Context, MaxPool
from pycnn.fast import fourier, loops, unfold
from pycnn.fast.products import in_strips
from pycnn.fast.subnormals import EVERY, clear_tiny


@st.composite
def windows(draw, most_pad):
    """A batch's shape, and a size, stride and padding that fit it."""
    size = draw(st.integers(1, 5))
    stride, pad = draw(st.integers(1, 4)), draw(st.integers(0, most_pad(size)))
    side, few = st.integers(max(1, size - 2 * pad), 9), st.integers(1, 3)
    return draw(st.tuples(few, side, side, few)), size, stride, pad


@pytest.mark.parametrize("algorithm", [unfold, fourier], ids=["unfold", "fourier"])
@given(window=windows(most_pad=lambda size: size + 1), filters=st.integers(1, 3))
def test_convolution(algorithm, window, filters):
    (shape, size, stride, pad), normal = window, np.random.default_rng(0).standard_normal
    x, w, b = normal(shape), normal((filters, size, size, shape[3])), normal(filters)
    y, gradients = algorithm.convolve(x, w, b, stride, pad)
    assert_allclose(y, loops.convolve(x, w, b, stride, pad), atol=1e-11)
    dy = normal(y.shape)
    expected = loops.convolve_backward(x, w, dy, stride, pad)
    for fast, slow in zip(gradients(dy, True), expected, strict=True):
        assert_allclose(fast, slow, atol=1e-11)


@given(window=windows(most_pad=lambda size: size - 1))
def test_pooling_with_many_ties(window):
    (shape, size, stride, pad), rng = window, np.random.default_rng(0)
    x = rng.integers(-3, 1, shape).astype(float)
    y, backward = MaxPool(size, stride=stride, pad=pad).forward(x, Context(True, rng))
    assert_array_equal(y, loops.max_pool(x, size, stride, pad))
    dy = rng.normal(size=y.shape)
    assert_allclose(backward(dy)[0], loops.max_pool_backward(x, dy, size, stride, pad), atol=1e-12)


def test_the_loops_themselves_on_paper():
    x, w = np.arange(9.0).reshape(1, 3, 3, 1), np.array([1.0, 2, 0, -1]).reshape(1, 2, 2, 1)
    assert loops.convolve(x, w, np.array([10]), 1, 0).ravel().tolist() == [8, 10, 14, 16]
    assert loops.max_pool(x, 2, 1, 0).ravel().tolist() == [4, 5, 7, 8]


def test_the_two_algorithms_agree_in_float32_at_full_size(rng):
    x, w = rng.random((32, 14, 14, 32), np.float32), rng.normal(0, 0.03, (64, 5, 5, 32)).astype("f")
    (y, back), (same_y, same_back) = (
        a.convolve(x, w, w[:, 0, 0, 0], 1, 2) for a in (unfold, fourier)
    )
    for a, b in zip([y, *back(y, True)], [same_y, *same_back(y, True)], strict=True):
        assert_allclose(a, b, atol=2e-5 * abs(b).max())


@pytest.mark.parametrize("width", [7, 4096, 4098, 5001])
def test_strips_make_the_whole_product(width, rng):
    small, wide = rng.normal(size=(30, 40)), rng.normal(size=(2, 40, width))
    assert_allclose(in_strips(small, wide), small @ wide, atol=1e-12)


def test_only_tiny_float32_numbers_are_cleared():
    single, double = np.array([1e-33, -1e-40, 1e-20], np.float32), np.array([1e-33])
    clear_tiny([single, double], EVERY)
    assert single.tolist() == [0, 0, np.float32(1e-20)]
    assert double[0] == 1e-33
