"""Threads: how one batch uses every core and still gives the same bits.

NumPy releases Python's global lock while it computes, so plain threads run side by side. They
share the copying as well as the matrix products, so BLAS is held to one thread meanwhile.

Work is cut into jobs by its shape, never by the number of threads, and the results are combined
in order. So the number of threads changes the speed and nothing else.
"""

import contextvars
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from pycnn.support.errors import require_whole

Item = TypeVar("Item")
Result = TypeVar("Result")


class _ThisThread(threading.local):
    computing = False  # inside `computing`, or helping a thread that is
    in_job = False  # inside `each`, where the other threads have jobs of their own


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
    if _this_thread.computing:
        yield
        return
    with _turn, _blas().limit(limits=1), np.errstate(divide="ignore"):  # Apple's BLAS cries wolf
        np.setbufsize(1024)  # NumPy first copies any run of numbers that is shorter than this
        try:
            _this_thread.computing = True
            yield
        finally:
            _this_thread.computing = _this_thread.in_job = False


def each(job: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[job(item) for item in items]`, on several threads. Call it while `computing`."""
    if len(items) < 2 or _this_thread.in_job:
        return [job(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting, failures = deque(range(len(items))), list[BaseException]()

    def work(busy: threading.Lock) -> None:
        with busy:
            try:
                while (i := _next(waiting)) is not None:
                    results[i] = job(items[i])
            except BaseException as error:  # Ctrl-C too: the others then start nothing new
                failures.append(error)
                waiting.clear()

    locks = [threading.Lock() for _ in range(min(_threads or _cores(), len(items)))]
    try:
        _this_thread.in_job = True
        for i, busy in enumerate(locks[1:]):  # NumPy keeps its settings in the context
            _helper(i).put(partial(contextvars.copy_context().run, work, busy))
        work(locks[0])
    finally:
        _this_thread.in_job = False
        waiting.clear()
        for busy in locks[1:]:  # wait for those at work; one that comes late finds nothing to do
            with busy:
                pass
    if failures:
        raise failures[0]
    return results


def split(length: int, parts: int) -> list[slice]:
    """Cut a range evenly: into a power of two, which cores share fairly, and `parts` at most."""
    count = min(length, 1 << (max(1, parts).bit_length() - 1))
    return [slice(i * length // count, (i + 1) * length // count) for i in range(count)]


def can_share() -> bool:
    """Whether `each` may hand jobs to other threads from here, if there are any."""
    return not _this_thread.in_job


def _next(waiting: deque[int]) -> int | None:
    try:
        return waiting.popleft()  # in one step, with or without the global lock
    except IndexError:
        return None


@cache
def _blas() -> Any:
    """Once a process: tune the allocator and find the BLAS library."""
    # glibc hands each large freed array back to the system, and the next step pays page
    # faults to get it again. Freeing one array just under 32 MiB teaches it to keep them.
    np.empty(31 * 2**20, np.uint8)
    return ThreadpoolController().select(user_api="blas")


@cache
def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _helper(number: int) -> SimpleQueue[Callable[[], None]]:
    """Start a thread that runs whatever is put into this queue."""
    inbox, ready = SimpleQueue[Callable[[], None]](), threading.Event()

    def serve() -> None:
        _blas().limit(limits=1)  # for the kinds of BLAS that have a setting for each thread
        _this_thread.computing = _this_thread.in_job = True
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
    _helper.cache_clear()


if hasattr(os, "register_at_fork"):  # threads do not survive a fork, but the locks they hold do
    os.register_at_fork(
        before=lambda: _turn.acquire(timeout=5),
        after_in_parent=_after_fork_in_parent,
        after_in_child=_after_fork_in_child,
    )
