"""How far a score may be from the true one, and how many of its digits are worth printing.

A score comes from a sample. The jackknife finds its standard error by leaving out one part of the
sample at a time: the more the score moves, the less certain it is. Neighbouring images are right
or wrong together, so the parts are whole blocks of the split, and not single images.
"""

import math

import numpy as np

from pycnn.support import Array
from pycnn.tasks.metrics import mean_of_defined, ratio

Interval = list[float] | None  # its two ends; None if there is only one block


def jackknife(fractions: Array, blocks: Array) -> Array:
    """The score without each block. `Task.fractions` gives the first argument."""
    names, numbers = np.unique(blocks, return_inverse=True)
    sums = np.zeros((len(names), *fractions.shape[1:]))
    np.add.at(sums, numbers, fractions)
    others = sums.sum(axis=0) - sums
    return mean_of_defined(ratio(others[:, 0], others[:, 1]))


def margin(without_each: Array) -> float:
    """Half the width of a plain 95% interval: Student's t times the standard error."""
    freedom = len(without_each) - 1
    return student_t(freedom) * math.sqrt(freedom * without_each.var())


def student_t(freedom: int) -> float:
    """The 97.5% quantile, to within 2%. It is 1.96 for many blocks, and larger for few."""
    return float(np.polyval([3, 2.56, 2.82, 2.37, 1.96], 1 / max(1, freedom)))


def interval(score: float, without_each: Array, examples: int, is_share: bool) -> Interval:
    """The 95% interval of a score from 0 to 1, or else of a positive one such as an error."""
    error = margin(without_each)
    if math.isnan(error):
        return None
    if not is_share:
        if error >= 20 * abs(score):  # so close to 0, the logarithm gives absurd ends
            return [score - error, score + error]
        # Symmetric in the logarithm, so that it stays above 0.
        return sorted(score * math.exp(sign * error / score) for sign in (-1, 1))

    # Wilson's interval stays within 0..1. Its k is t^2 over the number of independent examples.
    variance = score * (1 - score)
    if error > 1e-9 and variance:
        k = error**2 / variance
    else:  # the blocks all agree, as at 100%, so that number is only known to lie between these
        k = student_t(len(without_each) - 1) ** 2 / math.sqrt(len(without_each) * examples)
    reach = math.sqrt(k * variance + k**2 / 4)
    return [round((score + k / 2 + side) / (1 + k), 12) for side in (-reach, reach)]


def decimals(ends: list[float]) -> int:
    """The most decimals that an interval supports: the last digit must span it 3 to 30 times."""
    low, high = ends
    return math.ceil(-math.log10((high - low) / 3))
