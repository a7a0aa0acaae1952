"""Convolution and pooling as plain loops: far too slow to train with, and easy to believe."""

import numpy as np


def convolve(x, w, b, stride, pad):
    """Each output is one filter times the patch under it, summed, plus the filter's bias."""
    x = _padded(x, pad, 0)
    (N, H, W, _), (F, k, _, _) = x.shape, w.shape
    y = np.zeros((N, (H - k) // stride + 1, (W - k) // stride + 1, F))
    for n, r, c, f in np.ndindex(y.shape):
        patch = x[n, r * stride : r * stride + k, c * stride : c * stride + k]
        y[n, r, c, f] = np.sum(patch * w[f]) + b[f]
    return y


def convolve_backward(x, w, dy, stride, pad):
    """Each output's gradient goes to its patch through the filter, and the other way round."""
    (_, H, W, _), (F, k, _, _) = x.shape, w.shape
    x = _padded(x, pad, 0)
    dx, dw, db = np.zeros(x.shape), np.zeros(w.shape), np.zeros(F)
    for n, r, c, f in np.ndindex(dy.shape):
        patch = np.s_[n, r * stride : r * stride + k, c * stride : c * stride + k]
        dx[patch] += dy[n, r, c, f] * w[f]
        dw[f] += dy[n, r, c, f] * x[patch]
        db[f] += dy[n, r, c, f]
    return dx[:, pad : pad + H, pad : pad + W], dw, db


def max_pool(x, k, stride, pad):
    """Each output is the largest number in its window."""
    x = _padded(x, pad, -np.inf)
    N, H, W, C = x.shape
    y = np.zeros((N, (H - k) // stride + 1, (W - k) // stride + 1, C))
    for n, r, c, f in np.ndindex(y.shape):
        y[n, r, c, f] = x[n, r * stride : r * stride + k, c * stride : c * stride + k, f].max()
    return y


def max_pool_backward(x, dy, k, stride, pad):
    """Each output's gradient goes to its window's winner: the leftmost, then the topmost."""
    _, H, W, _ = x.shape
    x = _padded(x, pad, -np.inf)
    dx = np.zeros(x.shape)
    for n, r, c, f in np.ndindex(dy.shape):
        window = x[n, r * stride : r * stride + k, c * stride : c * stride + k, f]
        j, i = divmod(int(window.T.argmax()), k)
        dx[n, r * stride + i, c * stride + j, f] += dy[n, r, c, f]
    return dx[:, pad : pad + H, pad : pad + W]


def _padded(x, pad, value):
    return np.pad(x, [(0, 0), (pad, pad), (pad, pad), (0, 0)], constant_values=value)
