"""Threads: how one batch uses every core and still gives bit-identical results.

NumPy releases Python's global lock while it computes, so plain threads run side by side. They
share the copying as well as the matrix products, so BLAS is held to one thread meanwhile.

Wherever dividing some work could change its rounding, the jobs follow from its shape alone, and
their results are combined in order. So the number of threads changes the speed and nothing else.
"""

import ctypes
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import cache, partial
from queue import SimpleQueue
from threading import Event, Lock, RLock, Thread, local
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from pycnn.support import require_whole

Item = TypeVar("Item")
Result = TypeVar("Result")


class _ThisThread(local):
    helpers: range | None = None  # the other threads that it may use; None unless `computing`


_this_thread = _ThisThread()
_threads: int | None = None
_turn = RLock()  # BLAS's setting holds for the whole process, so passes take turns


def set_threads(count: int | None) -> None:
    """Use this many threads from now on. None means one for each available core."""
    global _threads
    if count is not None:
        require_whole("threads", count)
    _threads = count


@contextmanager
def computing() -> Iterator[None]:
    """Set BLAS and NumPy up for a pass, and restore their settings afterwards."""
    if _this_thread.helpers is not None:
        yield
        return
    # On Apple's M4, matmul warns of faults that did not happen. A real one ends in DivergedError.
    with _turn, _blas().limit(limits=1), np.errstate(all="ignore"):
        np.setbufsize(1024)  # NumPy first copies any run of numbers that is shorter than this
        try:
            _this_thread.helpers = range((_threads or _cores()) - 1)
            yield
        finally:
            _this_thread.helpers = None


def split(length: int, most: int) -> list[slice]:
    """Divide a range evenly, into at most `most` slices: a power of two, which cores share well."""
    count = min(length, 1 << (max(1, most).bit_length() - 1))
    return [slice(i * length // count, (i + 1) * length // count) for i in range(count)]


def each(job: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[job(item) for item in items]`, on several threads. Call it while `computing`.

    Helper threads that get no job are dealt out to those that do, for any `each` within a job.
    """
    helpers = _this_thread.helpers
    if len(items) < 2 or not helpers:
        return list(map(job, items))
    count = min(len(items), 1 + len(helpers))
    spare = helpers[count - 1 :]
    at_work = [Lock() for _ in range(count)]
    stops = [None] * count  # a worker stops when it takes one of these
    waiting = deque([*range(len(items)), *stops])  # a deque is safe to share between threads
    results: list[Any] = [None] * len(items)
    failures = {}

    def work(worker: int) -> None:
        with at_work[worker]:
            _this_thread.helpers = spare[worker::count]
            i = -1
            try:
                for i in iter(waiting.popleft, None):
                    results[i] = job(items[i])
            except BaseException as error:  # Ctrl-C too: the others then start nothing new
                failures[i] = error
                waiting.extendleft(stops)

    try:
        for worker in range(1, count):  # NumPy keeps its settings in the context
            _inbox(helpers[worker - 1]).put(partial(copy_context().run, work, worker))
        work(0)
    finally:
        _this_thread.helpers = helpers
        waiting.extendleft(stops)
        for lock in at_work:  # wait for those at work; one that comes late finds nothing to do
            with lock:
                pass
    if failures:
        raise failures[min(failures)]  # the one that a single thread would have met
    return results


def count_helpers() -> int:
    """How many other threads `each` may use from here."""
    return len(_this_thread.helpers or ())


@cache
def _blas() -> ThreadpoolController:
    """Once a process: tune the allocator and find the BLAS library."""
    # glibc hands freed memory back to the system, and the next step pays page faults to get it
    # again: a quarter of its time. So have it keep up to 1 GiB, of arrays up to 32 MiB each.
    if sys.platform == "linux":
        with suppress(AttributeError):  # other C libraries have no mallopt
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(-1, 2**30)  # M_TRIM_THRESHOLD in malloc.h
            mallopt(-3, 2**25)  # M_MMAP_THRESHOLD
    return ThreadpoolController().select(user_api="blas")


@cache
def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _inbox(number: int) -> SimpleQueue[Callable[[], None]]:
    """Start a helper thread that runs whatever is put into the queue that this returns."""
    inbox = SimpleQueue[Callable[[], None]]()
    ready = Event()

    def serve() -> None:
        _blas().limit(limits=1)  # for the kinds of BLAS that have a setting for each thread
        ready.set()
        while True:
            inbox.get()()

    Thread(target=serve, name=f"pycnn-{number}", daemon=True).start()
    ready.wait()
    return inbox


def _after_fork_in_parent() -> None:
    with suppress(RuntimeError):  # the wait for the turn may have timed out
        _turn.release()


def _after_fork_in_child() -> None:
    global _turn
    _turn = RLock()
    _inbox.cache_clear()


if hasattr(os, "register_at_fork"):  # threads do not survive a fork, but the locks they hold do
    os.register_at_fork(
        before=lambda: _turn.acquire(timeout=5),
        after_in_parent=_after_fork_in_parent,
        after_in_child=_after_fork_in_child,
    )
