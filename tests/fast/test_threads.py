import os
import signal
import threading
import tracemalloc
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from pycnn import Adam, Conv, Dense, Dropout, MaxPool, Muon, Net, ReLU, presets, set_threads
from pycnn.fast import threads, updates
from pycnn.trainers import TRAINERS
from tests.helpers import python

LAYERS = [Conv(8, 5), ReLU(), MaxPool(2), Conv(16, 5), Dense(300), Dropout(0.2)]


def trained(hidden, mnist, optimizer=Adam, size=128):
    net = Net(mnist.shape, [*hidden, Dense(10)])
    optimizer(net, batch_size=size).train(
        *(a[: 2 * size] for a in (mnist.train.images, mnist.train.labels))
    )
    learned = [*net.arrays().values(), net.scores(mnist.test.images[:100])]
    return np.concatenate([a.ravel() for a in learned])


@given(st.integers(1, 3000), st.integers(0, 100))
def test_jobs_cover_a_range_in_order(length, most):
    jobs = [range(length)[job] for job in threads.split(length, most)]
    assert [i for job in jobs for i in job] == list(range(length))
    assert all(jobs) and len(jobs) <= max(1, most)


@pytest.mark.parametrize(
    ("hidden", "optimizer", "size"),
    [(LAYERS, Adam, 128), (presets.get("resnet"), Muon, 40)],
    ids=["data parallel", "batchnorm"],
)
def test_any_number_of_threads_is_bit_identical(hidden, optimizer, size, mnist, monkeypatch):
    helped, found = threading.Event(), {}

    class Jobs(deque):
        def popleft(self):
            job = super().popleft()
            if job is not None and threading.current_thread() is not threading.main_thread():
                helped.set()
            elif job is not None and self[0] is not None:  # leave one to a helper that wakes slowly
                helped.wait(30)
            return job

    monkeypatch.setattr(threads, "deque", Jobs)
    for count in (1, 2, 5):
        set_threads(count)
        helped.clear()
        found[count] = trained(hidden, mnist, optimizer, size)
        assert helped.is_set() == (count > 1)
    assert_array_equal(found[1], found[2])
    assert_array_equal(found[1], found[5])


def test_the_default_run_keeps_four_threads_busy_at_once(mnist, monkeypatch):
    set_threads(4)
    meeting, real, met = threading.Barrier(4, timeout=30), np.matmul, set()

    def matmul(*args, **options):  # each thread's first product waits for three other threads
        if threading.current_thread() not in met:
            met.add(threading.current_thread())
            meeting.wait()
        return real(*args, **options)

    net = Net(mnist.shape, [*presets.get("lenet"), Dense(10)])
    monkeypatch.setattr(np, "matmul", matmul)
    net.forward(mnist.train.images[:128], training=True)
    assert len(met) == 4


def test_training_in_other_threads_at_once_is_bit_identical(mnist):
    before, expected = threadpoolctl.threadpool_info(), trained(LAYERS, mnist)
    with ThreadPoolExecutor(3) as pool:
        for found in pool.map(trained, [LAYERS] * 3, [mnist] * 3):
            assert_array_equal(found, expected)
    assert threadpoolctl.threadpool_info() == before


def test_every_job_sees_one_blas_thread_whoever_calls():
    def limits(_):
        meeting.wait()
        return {library["num_threads"] for library in threads._blas().info()}

    def call():
        with threads.computing():
            return set().union(*threads.each(limits, range(2)))

    set_threads(2)
    meeting = threading.Barrier(2, timeout=30)
    with ThreadPoolExecutor(1) as pool:
        assert call() | pool.submit(call).result() <= {1}


def test_each_job_is_done_once():
    set_threads(5)
    done = []
    with threads.computing():
        assert threads.each(lambda n: done.append(n) or -n, range(5000)) == [*range(0, -5000, -1)]
    assert sorted(done) == list(range(5000))


def test_of_several_errors_the_first_jobs_is_raised():
    def job(n):
        if n == 0:
            failed.wait(30)
        failed.set()
        raise ValueError(n)

    set_threads(2)
    failed = threading.Event()
    with pytest.raises(ValueError, match="0"), threads.computing():
        threads.each(job, range(2))


def test_one_example_a_call_is_handed_to_no_thread(mnist, monkeypatch):
    set_threads(4)
    monkeypatch.setattr(threads, "_inbox", lambda i: pytest.fail("a thread was used"))
    trainer = Adam(Net(mnist.shape, [*presets.get("lenet"), Dense(10)]), batch_size=2)
    for x, y in zip(mnist.train.images[:4], mnist.train.labels, strict=False):
        trainer.train(x, y)
    assert trainer.t == 2


@pytest.mark.parametrize("fault", [ZeroDivisionError, KeyboardInterrupt])
@pytest.mark.parametrize("in_helper", [False, True])
def test_an_error_or_ctrl_c_in_one_job_ends_the_others_and_blas_is_restored(fault, in_helper):
    def job(n):
        if n < 2:
            meeting.wait()  # so that each thread has one
        if n < 2 and in_helper == (threading.current_thread() is not threading.main_thread()):
            signal.raise_signal(signal.SIGINT) if fault is KeyboardInterrupt else 1 / 0

    set_threads(2)
    meeting, before = threading.Barrier(2, timeout=30), threadpoolctl.threadpool_info()
    with pytest.raises(fault), threads.computing():
        threads.each(job, range(5))
    assert threadpoolctl.threadpool_info() == before
    with threads.computing():
        assert threads.each(abs, [-1, -2]) == [1, 2]


FORKING = """
import os, signal, threading, numpy as np, pycnn

def train(steps):
    net = pycnn.Net((28, 28, 1), [*pycnn.presets.get("lenet"), pycnn.Dense(10)])
    trainer = pycnn.Adam(net)
    while steps(trainer.t):
        trainer.train(np.ones((128, 28, 28, 1)), np.zeros(128))

statuses = []
threading.Thread(target=train, args=[lambda t: len(statuses) < 8]).start()
for _ in range(8):
    if not os.fork():
        signal.alarm(20)
        train(lambda t: t < 1)
        os._exit(0)
    statuses.append(os.wait()[1])
print(set(statuses))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_child_that_is_forked_during_training_can_train():
    assert python("-c", FORKING).out == "{0}\n"


def test_memory_does_not_grow_with_the_batch(mnist):
    set_threads(1)
    peaks = []
    for count in (512, 4096):
        net = Net(mnist.shape, [*LAYERS, Dense(10)])
        tracemalloc.start()
        Adam(net, batch_size=count).train(mnist.train.images[:count], mnist.train.labels[:count])
        net.predict(mnist.train.images[:count])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert np.divide(*peaks) > 0.9


def test_the_fast_update_knows_the_module_of_each_optimizer():
    """It goes by their names, so renaming a file would turn it off without any other sign."""
    assert {*updates.ELEMENTWISE, updates.MUON} == {kind.__module__ for kind in TRAINERS}
