"""Threads: how one batch uses every core and still gives the same bits.

NumPy releases Python's global lock while it computes, so plain threads run side by side. They
share the copying as well as the matrix products, so BLAS is held to one thread meanwhile.

Wherever a cut could change the rounding, work is cut into jobs by its shape alone, and the results
are combined in order. So the number of threads changes the speed and nothing else.
"""

import contextvars
import ctypes
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from pycnn.support import require_whole

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h

Item = TypeVar("Item")
Result = TypeVar("Result")


class _ThisThread(threading.local):
    helpers: range | None = None  # the numbers of those that it may use; None unless `computing`


_this_thread = _ThisThread()
_threads: int | None = None
_turn = threading.RLock()  # BLAS's setting is the whole process's, so passes take turns


def set_threads(count: int | None) -> None:
    """Use this many threads from now on; None means one for each core that is ours."""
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


def each(job: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[job(item) for item in items]`, on several threads. Call it while `computing`.

    Helpers that get no job are dealt out to those that do, for the `each` within their jobs.
    """
    helpers = _this_thread.helpers
    if len(items) < 2 or not helpers:
        return [job(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting, failures = deque(range(len(items))), list[BaseException]()
    count = min(len(items), 1 + len(helpers))
    at_work, spare = [threading.Lock() for _ in range(count)], helpers[count - 1 :]

    def work(worker: int) -> None:
        with at_work[worker]:
            _this_thread.helpers = spare[worker::count]
            try:
                while (i := _next(waiting)) is not None:
                    results[i] = job(items[i])
            except BaseException as error:  # Ctrl-C too: the others then start nothing new
                failures.append(error)
                waiting.clear()

    try:
        for worker in range(1, count):  # NumPy keeps its settings in the context
            _inbox(helpers[worker - 1]).put(partial(contextvars.copy_context().run, work, worker))
        work(0)
    finally:
        _this_thread.helpers = helpers
        waiting.clear()
        for lock in at_work[1:]:  # wait for those at work; one that comes late finds nothing to do
            with lock:
                pass
    if failures:
        raise failures[0]
    return results


def later(job: Callable[[], Result]) -> Callable[[], Result]:
    """Offer a job to a helper, and go on. Call what this returns to wait for it, or to do it."""
    lock, results = threading.Lock(), list[Result]()

    def result() -> Result:
        with lock:
            if not results:
                results.append(job())
        return results[0]

    def help_out() -> None:
        _this_thread.helpers = range(0)
        with suppress(Exception):  # whoever asks for the result will meet it again
            result()

    if helpers := _this_thread.helpers:
        _inbox(helpers[-1]).put(partial(contextvars.copy_context().run, help_out))
    return result


def split(length: int, parts: int) -> list[slice]:
    """Cut a range evenly: into a power of two, which cores share fairly, and `parts` at most."""
    count = min(length, 1 << (max(1, parts).bit_length() - 1))
    return [slice(i * length // count, (i + 1) * length // count) for i in range(count)]


def count_helpers() -> int:
    """How many other threads `each` may use from here."""
    return len(_this_thread.helpers or ())


def _next(waiting: deque[int]) -> int | None:
    try:
        return waiting.popleft()  # in one step, with or without the global lock
    except IndexError:
        return None


@cache
def _blas() -> ThreadpoolController:
    """Once a process: tune the allocator and find the BLAS library."""
    # glibc hands freed memory back to the system, and the next step pays page faults to get it
    # again: a quarter of its time. So have it keep up to 1 GiB, of arrays up to 32 MiB each.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_TRIM_THRESHOLD, 2**30)
        mallopt(M_MMAP_THRESHOLD, 2**25)
    return ThreadpoolController().select(user_api="blas")


@cache
def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _inbox(number: int) -> SimpleQueue[Callable[[], None]]:
    """Start a helper thread that runs whatever is put into this queue."""
    inbox, ready = SimpleQueue[Callable[[], None]](), threading.Event()

    def serve() -> None:
        _blas().limit(limits=1)  # for the kinds of BLAS that have a setting for each thread
        ready.set()
        while True:
            inbox.get()()

    threading.Thread(target=serve, name=f"pycnn-{number}", daemon=True).start()
    ready.wait()
    return inbox


def _after_fork_in_parent() -> None:
    with suppress(RuntimeError):  # the wait for the turn may have timed out
        _turn.release()


def _after_fork_in_child() -> None:
    global _turn
    _turn = threading.RLock()
    _inbox.cache_clear()


if hasattr(os, "register_at_fork"):  # threads do not survive a fork, but the locks they hold do
    os.register_at_fork(
        before=lambda: _turn.acquire(timeout=5),
        after_in_parent=_after_fork_in_parent,
        after_in_child=_after_fork_in_child,
    )
