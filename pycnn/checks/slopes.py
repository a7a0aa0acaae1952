"""Finite differences: nudge one number, and see how much the result moves."""

from collections.abc import Callable

import numpy as np

from pycnn.checks.report import require_close
from pycnn.support import Array, Generator

NUDGE = 1e-6
MAX_NUDGED = 400  # of a larger array, a random sample
WRONG_TERM = "a term of the derivative is wrong or missing, or it is not multiplied by dy"


def require_slopes(
    name: str, claimed: Array, source: str, f: Callable[[], float], a: Array, rng: Generator
) -> None:
    """Raise CheckError unless `claimed` is the gradient of f with respect to `a`."""
    true = slopes(f, a, claimed, rng) if claimed.shape == a.shape else a
    how = source, "by finite differences"
    require_close(name, claimed, true, how, diagnose(claimed, true, WRONG_TERM), rtol=1e-5)


def slopes(f: Callable[[], float], a: Array, claimed: Array, rng: Generator) -> Array:
    """The gradient of f with respect to `a`, which f reads.

    At a kink, such as ReLU's at 0, the slopes to the left and right differ, and anything between
    them is right. There, and for the numbers that are not sampled, `claimed` is the answer.
    """
    found, here = np.array(claimed, np.float64), f()
    rounding = 1e-15 * (abs(here) + np.sqrt(a.size)) / NUDGE
    for i in rng.permutation(a.size)[:MAX_NUDGED]:
        value = a.flat[i]
        a.flat[i] = value + NUDGE
        right = (f() - here) / NUDGE
        a.flat[i] = value - NUDGE
        left = (here - f()) / NUDGE
        a.flat[i] = value
        if not min(left, right) - rounding <= found.flat[i] <= max(left, right) + rounding:
            found.flat[i] = (left + right) / 2
    return found


def diagnose(claimed: Array, true: Array, otherwise: str) -> str:
    """Guess the mistake from how a wrong array relates to the true one."""
    if claimed.shape != true.shape:
        return "a missing sum, transpose or reshape"
    if not np.isfinite(claimed).all():
        return "a division by zero, or a root or logarithm of a negative number"
    if not claimed.any():
        return "it is left at zero"
    wrong = ~np.isclose(claimed, true, rtol=1e-5, atol=1e-8)
    ratios = claimed[wrong & (true != 0)] / true[wrong & (true != 0)]
    if 1 < len(ratios) == wrong.sum() and np.ptp(ratios) < 1e-3 * abs(ratios[0]):
        if np.isclose(ratios[0], -1):
            return "the sign is wrong"
        return f"a wrong factor: the faulty elements are all {ratios.mean():.4g} times too large"
    if np.allclose(np.sort(claimed, axis=None), np.sort(true, axis=None), rtol=1e-4):
        return "the right numbers in the wrong places; look for a transpose or a reshape"
    return otherwise
