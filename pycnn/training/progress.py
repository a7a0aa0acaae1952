"""Progress bars, and printing above them."""

import sys
from typing import Any, TextIO

from pycnn.support import visible

LAYOUT = "{desc} {percentage:3.0f}%|{bar:20}| {elapsed}<{remaining}{postfix}"


def progress_bar(shown: bool | None, **options: Any) -> Any:
    """A bar of text that is redrawn in place. If `shown` is None, only a terminal gets it."""
    from tqdm import tqdm  # slow to import

    hidden = None if shown is None else not shown
    return tqdm(file=_aside(), disable=hidden, dynamic_ncols=True, **options)


def say(*lines: str, stream: TextIO | None = None) -> None:
    """Print above any bar, by default where bars go. Users' text in the lines stays text."""
    from tqdm import tqdm

    stream = stream or _aside()
    tqdm.write("\n".join(map(visible, lines)), stream)
    stream.flush()


def _aside() -> TextIO:
    """Standard error, except in a notebook, which would show that on pink as if it were wrong."""
    return sys.stdout if type(sys.stderr).__module__.startswith("ipykernel") else sys.stderr


class LoadingBars:
    """A `progress(task, fraction)` for loading data: a bar for each task that proves slow."""

    def __init__(self, shown: bool | None) -> None:
        self._shown, self._task = shown, ""
        self._bar: Any = None

    def __call__(self, task: str, fraction: float) -> None:
        if task != self._task:
            self.close()
            look = {"desc": visible(task), "bar_format": LAYOUT, "delay": 1, "leave": False}
            self._task, self._bar = task, progress_bar(self._shown, total=100, **look)
        self._bar.update(int(100 * fraction) - self._bar.n)

    def close(self) -> None:
        """Take the bar away."""
        if self._task:
            self._bar.close()
            self._task = ""
