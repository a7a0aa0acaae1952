import pickle

import pytest

from pycnn import InputError
from pycnn.schedules import cosine, exponential, linear, steps, warmup


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        (linear(4), [4, 3, 2, 0]),
        (cosine(3, 1), [3, 2 + 0.5**0.5, 2, 1]),
        (exponential(16, 1), [16, 8, 4, 1]),
        (steps(100, 1, 3), [100, 100, 10, 1]),
        (steps(8, 1, 4), [8, 8, 4, 1]),
        (warmup(linear(4), 0.5), [0, 1.5, 2, 0]),
        (warmup(2, 0), [2, 2, 2, 2]),
    ],
)
def test_values(schedule, expected):
    sent = pickle.loads(pickle.dumps(schedule))
    assert [sent(s) for s in (0, 0.25, 0.5, 1)] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("kind", "arguments"), [(exponential, (1, 0)), (steps, (1, 0.1, 1)), (warmup, (1, 2))]
)
def test_impossible_ones_are_refused(kind, arguments):
    with pytest.raises(InputError):
        kind(*arguments)
