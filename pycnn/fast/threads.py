"""Chunks and threads: how one batch uses every core and still gives the same bits.

NumPy releases Python's global lock while it computes, so plain threads run side by side.
The net cuts a batch into chunks, and each thread takes whole chunks through all the layers.
That beats threading the matrix products alone, so BLAS is held to one thread meanwhile.

The chunks depend on the net and the batch, never on the number of threads, and their
results are combined in order. So the number of threads changes the speed and nothing else.
"""

import contextvars
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from pycnn.support.errors import require_whole

Item = TypeVar("Item")
Result = TypeVar("Result")

BLOCK = 131_072  # numbers in an element-wise job: more leave the cache, fewer make threads queue
CHUNK_NUMBERS = 4_500_000  # the outputs of all layers for one chunk, at most
CHUNK_EXAMPLES = 64  # and its examples, at most
WORTH_A_THREAD = 300_000  # with fewer outputs, a hand-over costs more than it saves
CHUNKS_AT_ONCE = 8  # bounds the memory of a training step, whatever the batch size

_threads: int | None = None
_blas_lock = threading.Lock()
_blas_users = 0
_blas_limit: Any = None


def set_threads(count: int | None) -> None:
    """Use this many threads from now on; None means one for each core that is ours."""
    global _threads
    if count is not None:
        require_whole("threads", count)
    _threads = count


@dataclass(frozen=True)
class Plan:
    """How a net cuts up a batch."""

    numbers: int  # that the layers put out for one example
    weights: int

    @property
    def largest(self) -> int:
        """Examples in a chunk. Each chunk reads all the weights, so many call for large chunks."""
        return max(1, min(CHUNK_EXAMPLES, (CHUNK_NUMBERS + 2 * self.weights) // self.numbers))

    @property
    def capacity(self) -> int:
        """Examples in flight at once."""
        return CHUNKS_AT_ONCE * self.largest

    def chunks(self, examples: int) -> list[slice]:
        """Even chunks: 1, 2, 4, 8... of them, which cores can share fairly."""
        count = 2 if examples * self.numbers >= 2 * WORTH_A_THREAD else 1
        while count * self.largest < examples:
            count *= 2
        count = min(count, examples)
        return [slice(i * examples // count, (i + 1) * examples // count) for i in range(count)]


def blocks(length: int, size: int = BLOCK) -> list[slice]:
    """Cut a range into slices of `size`, and a shorter last one."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def each(
    job: Callable[[Item], Result], items: Sequence[Item], *, share: bool = True
) -> list[Result]:
    """`[job(item) for item in items]`, on several threads if they may `share` the work."""
    results: list[Any] = [None] * len(items)
    waiting = iter(range(len(items)))

    def work() -> None:
        for i in waiting:
            results[i] = job(items[i])

    helpers = min(_threads or _cores(), len(items)) - 1 if share else 0
    with one_blas_thread():
        # A helper runs in a copy of our context, which is where NumPy keeps its error state.
        started = [
            _pool(os.getpid()).submit(contextvars.copy_context().run, work) for _ in range(helpers)
        ]
        try:
            work()
        finally:
            failures = [helper.exception() for helper in started if not helper.cancel()]
    for failure in filter(None, failures):
        raise failure
    return results


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread, and restore its setting when the last user leaves."""
    global _blas_users, _blas_limit
    with _blas_lock:
        if _blas_users == 0:
            _blas_limit = _prepare().limit(limits=1, user_api="blas")
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if _blas_users == 0:
                _blas_limit.restore_original_limits()


@cache
def _prepare() -> Any:
    """Once a process: tune the allocator and find the BLAS library."""
    # glibc hands each large freed array back to the system, and the next step pays page
    # faults to get it again. Freeing one array just under 32 MiB teaches it to keep them.
    np.empty(31 * 2**20, np.uint8)
    return ThreadpoolController()


@cache
def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """The helper threads. Threads do not survive a fork, hence one pool for each process."""
    return ThreadPoolExecutor(max_workers=256, thread_name_prefix="pycnn")
