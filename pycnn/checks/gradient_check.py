"""The gradient check: compare the analytic gradient with the numerical gradient.

The analytic gradient is the one that you derive by calculus and write in `backward`. It is fast
and exact, but easy to get wrong. The numerical gradient needs only the forward pass:

    df/dx = (f(x + epsilon) - f(x - epsilon)) / (2 * epsilon)

It is approximate, and takes two forward passes for each element of x, but it is hard to get wrong.
So we train with the first and test it with the second. The usual advice applies: use this centred
formula, compute in float64, compare by relative error, allow for kinks, and fix any random draws.
"""

from collections.abc import Callable

import numpy as np

from pycnn.checks import require_close
from pycnn.support import Array

EPSILON = 1e-6
TOLERANCE = 1e-5  # the largest relative error that passes
MAX_CHECKED = 400  # elements of one array; of a larger array, a random sample


def check_gradient(name: str, analytic: Array, f: Callable[[], Array], x: Array, dy: Array) -> None:
    """Raise CheckError unless `analytic` is the gradient with respect to x.

    f is a forward pass, which reads x and returns y. dy is the upstream gradient, so by the chain
    rule the number to differentiate is sum(y * dy).
    """
    y = f().copy()
    rounding_error = 1e-15 * np.sqrt(x.size) / EPSILON
    # Start from a copy of the analytic gradient, and correct each element that proves to be wrong.
    numerical = np.resize(analytic, x.shape).astype(float)

    for i in np.random.default_rng(0).permutation(x.size)[:MAX_CHECKED]:
        old_value = x.flat[i]
        x.flat[i] = old_value + EPSILON
        f_plus = np.sum((f() - y) * dy)  # subtracting y first keeps the rounding error small
        x.flat[i] = old_value - EPSILON
        f_minus = np.sum((f() - y) * dy)
        x.flat[i] = old_value
        centred_difference = (f_plus - f_minus) / (2 * EPSILON)

        # At a kink, such as ReLU's at 0, the derivatives from the left and from the right differ,
        # and any value between them is correct. This is half of the gap between the two.
        kink = abs(f_plus + f_minus) / (2 * EPSILON)
        if not abs(numerical.flat[i] - centred_difference) <= kink + rounding_error:
            numerical.flat[i] = centred_difference

    require_close(
        name,
        analytic,
        numerical,
        ("in the analytic gradient", "in the numerical gradient"),
        diagnose(analytic, numerical),
        TOLERANCE,
    )


def diagnose(found: Array, expected: Array) -> str:
    """How a wrong array relates to the correct one, if it does so in a simple way."""
    if found.shape != expected.shape or not np.isfinite(found).all():
        return ""
    if not found.any():
        return "all of it is 0"
    is_wrong = ~np.isclose(found, expected)
    if is_wrong.sum() > 2 and expected[is_wrong].all():
        ratios = found[is_wrong] / expected[is_wrong]
        if np.ptp(ratios) < 1e-3 * abs(ratios[0] - 1):  # they are all the same
            return f"the wrong elements are all {ratios[0]:z.6g} times the right ones"
    if np.allclose(np.sort(found.flat), np.sort(expected.flat), rtol=1e-7):
        return "the right numbers are in the wrong places"
    return ""
