"""Ctrl-C in the middle of an update would leave half of the weights a step ahead."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from types import FrameType

# Ctrl-C; a request to end; a terminal that has closed; Ctrl-Break on Windows. When a console of
# Windows is closed, the process ends before Python can run a handler.
_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
STOP_SIGNALS = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]


class _Held(list[int]):
    """A handler that only notes the signals."""

    def __call__(self, number: int, _: FrameType | None) -> None:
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


def stopping_as_by_ctrl_c() -> AbstractContextManager[None]:
    """Within this block, each of those signals raises KeyboardInterrupt, unless it is ignored."""
    return _handled(signal.default_int_handler, wanted=lambda usual: usual == signal.SIG_DFL)


@contextmanager
def _handled(
    handler: Callable[[int, FrameType | None], None], wanted: Callable[[object], bool]
) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()  # signals come nowhere else
    usual = {number: signal.getsignal(number) for number in STOP_SIGNALS if is_main}
    usual = {number: old for number, old in usual.items() if wanted(old)}
    try:
        for number in usual:
            signal.signal(number, handler)
        yield
    finally:
        for number in reversed(usual):
            signal.signal(number, usual[number])
