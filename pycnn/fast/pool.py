"""The twin of MaxPool.

A square's maximum is the maximum of its columns' maxima, so it pools one axis at a time. There
is no argmax: the windows' first elements form one strided view, their second elements another,
and `np.maximum` takes them in one by one. Backward, the gradient goes to the last that was
larger than all before it, so a tie gives it to the earlier element alone.
"""

from collections.abc import Callable
from typing import cast

import numpy as np

from pycnn.fast.grids import ROW_JOB, count_windows, every, from_grid, to_grid
from pycnn.fast.threads import each, split
from pycnn.fast.twin import Twin
from pycnn.layers import Context, Layer, MaxPool
from pycnn.layers.base import Backward
from pycnn.support import Array

Index = slice | tuple[slice, ...]
Job = tuple[Index, Index]  # into x and into y


class FastMaxPool(Twin):
    """A MaxPool."""

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        y, backward = max_pool(to_grid(x), self.plain[0], ctx.needs_dx)
        return from_grid(y), lambda dy: (from_grid(backward(to_grid(dy))), [])


def max_pool(x: Array, layer: Layer, needs_dx: bool) -> tuple[Array, Callable[[Array], Array]]:
    """Pool a grid. Returns y, and a function from dy to dx that works if `needs_dx`."""
    pool = cast(MaxPool, layer)
    (H, W, N, C), size, stride, pad = (shape := x.shape), pool.size, pool.stride, pool.pad
    Ho, Wo = (count_windows(side, size, stride, pad) for side in (H, W))
    y = np.empty((Ho, Wo, N, C), x.dtype)
    jobs: list[Job]
    if stride == size and not pad:  # rows of windows do not overlap
        rows = split(Ho, x.size // (2 * ROW_JOB))
        jobs = [(slice(s.start * size, s.stop * size if s.stop < Ho else H), s) for s in rows]
    else:
        jobs = [(np.s_[:, :, s],) * 2 for s in split(N, min(8, x.size // (2 * ROW_JOB)))]

    def forward(job: Job) -> tuple[list[Array], list[Array]]:
        source, target = x[job[0]], y[job[1]]
        columns = np.empty((len(target), *source.shape[1:]), x.dtype)
        down = _maximum(source, columns, pool, needs_dx)
        return down, _maximum(columns.swapaxes(0, 1), target.swapaxes(0, 1), pool, needs_dx)

    wins = each(forward, jobs)

    def backward(dy: Array) -> Array:
        dx = np.empty(shape, dy.dtype)

        def one_job(i: int) -> None:
            target, source, (down, across) = dx[jobs[i][0]], dy[jobs[i][1]], wins[i]
            dcolumns = np.empty((len(source), *target.shape[1:]), dy.dtype)
            _to_winners(source.swapaxes(0, 1), dcolumns.swapaxes(0, 1), pool, across)
            _to_winners(dcolumns, target, pool, down)

        each(one_job, range(len(jobs)))
        return dx

    return y, backward


def _maximum(x: Array, y: Array, pool: MaxPool, needs_dx: bool) -> list[Array]:
    """Pool along the first axis, into y. Returns where each later element was the largest yet."""
    if pad := pool.pad:
        inner, x = x, np.empty_like(x, shape=(len(x) + 2 * pad, *x.shape[1:]))
        x[:pad], x[pad:-pad], x[-pad:] = -np.inf, inner, -np.inf
    best, wins = x[every(0, len(y), pool.stride)], []
    for i in range(1, pool.size):
        candidate = x[every(i, len(y), pool.stride)]
        if needs_dx:
            wins.append(candidate > best)
        best = np.maximum(best, candidate, out=y)
    if pool.size == 1:
        y[...] = best
    return wins


def _to_winners(dy: Array, dx: Array, pool: MaxPool, wins: list[Array]) -> None:
    """The way back along the first axis, into dx. dy shrinks to what no element has claimed."""
    count, size, stride, pad = len(dy), pool.size, pool.stride, pool.pad
    if stride == size > 1 and not pad:  # the usual case: each element is written once
        dx[count * size :] = 0
        for i in range(size - 1, 0, -1):
            claimed = np.multiply(dy, wins[i - 1], out=dx[every(i, count, stride)])
            dy = np.subtract(dy, claimed, out=dx[every(0, count, stride)])
        return
    larger = np.zeros_like(dx, shape=(len(dx) + 2 * pad, *dx.shape[1:]))
    for i in range(size - 1, -1, -1):
        claimed = dy * wins[i - 1] if i else dy
        larger[every(i, count, stride)] += claimed
        dy = dy - claimed
    dx[...] = larger[pad : pad + len(dx)]
