"""Ctrl-C in the middle of an update would leave half of the weights a step ahead."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

# Ctrl-C; a request to end; a terminal that has closed, which Windows has no signal for.
STOP_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]


class _Held(list[int]):
    """A handler that only notes the signals."""

    def __call__(self, number: int, _: Any) -> None:
        self.append(number)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back until the block ends whatever Python would do about one of those signals."""
    held = _Held()
    # Swapping handlers is slow, and within another such block that one holds them already.
    is_nested = isinstance(signal.getsignal(signal.SIGINT), _Held)
    with nullcontext() if is_nested else _handled(held, wanted=callable):
        yield
    if held:
        signal.raise_signal(held[0])


def stopping_as_by_ctrl_c() -> Any:
    """Within this block, each of those signals raises KeyboardInterrupt, unless it is ignored."""
    return _handled(signal.default_int_handler, wanted=lambda usual: usual == signal.SIG_DFL)


@contextmanager
def _handled(handler: Any, wanted: Any) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()  # signals come nowhere else
    usual = {n: h for n in STOP_SIGNALS if is_main and wanted(h := signal.getsignal(n))}
    try:
        for number in usual:
            signal.signal(number, handler)
        yield
    finally:
        for number in reversed(usual):
            signal.signal(number, usual[number])
