import tracemalloc

import numpy as np
import pytest
import threadpoolctl
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from pycnn import Adam, Conv, Dense, Dropout, MaxPool, Net, ReLU, set_threads
from pycnn.fast import threads as parallel
from tests.helpers import weights

LAYERS = [Conv(8, 5), ReLU(), MaxPool(2), Conv(16, 5), Dense(300), Dropout(0.2), Dense(10)]


@given(st.integers(1, 3000), st.integers(1, 10**7), st.integers(0, 10**7))
def test_chunks_cover_the_batch_in_order(examples, numbers, weights):
    plan = parallel.Plan(numbers, weights)
    pieces = [range(examples)[chunk] for chunk in plan.chunks(examples)]
    assert [i for piece in pieces for i in piece] == list(range(examples))
    assert all(1 <= len(piece) <= plan.largest for piece in pieces)


def test_the_number_of_threads_changes_no_bit(mnist):
    found = []
    for threads in (1, 2, 5):
        set_threads(threads)
        net = Net(mnist.shape, LAYERS)
        Adam(net, batch_size=200).train(mnist.train.images[:600], mnist.train.labels[:600])
        found.append(weights(net))
    assert_array_equal(found[0], found[1])
    assert_array_equal(found[0], found[2])


def test_one_example_a_call_is_handed_to_no_thread(mnist, monkeypatch):
    set_threads(4)
    monkeypatch.setattr(parallel, "_pool", lambda process: pytest.fail("a thread was used"))
    trainer = Adam(Net(mnist.shape, LAYERS), batch_size=2)
    for x, y in zip(mnist.train.images[:4], mnist.train.labels, strict=False):
        trainer.train(x, y)
    assert trainer.t == 2


def test_an_error_in_any_thread_arrives_and_blas_is_restored():
    set_threads(2)
    before = threadpoolctl.threadpool_info()
    with pytest.raises(ZeroDivisionError):
        parallel.each(lambda n: 1 / n, [3, 2, 1, 0, 1])
    assert threadpoolctl.threadpool_info() == before


def test_memory_does_not_grow_with_the_batch(mnist):
    set_threads(1)
    peaks = []
    for count in (512, 4096):
        net = Net(mnist.shape, LAYERS)
        tracemalloc.start()
        Adam(net, batch_size=count).train(mnist.train.images[:count], mnist.train.labels[:count])
        net.predict(mnist.train.images[:count])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert np.divide(*peaks) > 0.9
