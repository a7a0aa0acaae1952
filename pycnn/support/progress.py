"""Progress bars, and printing above them."""

import sys
from dataclasses import dataclass
from typing import Any, TextIO

from pycnn.support.text import visible

LAYOUT = "{desc} {percentage:3.0f}%|{bar:20}| {elapsed}<{remaining}{postfix}"


def progress_bar(shown: bool | None, title: str, **options: Any) -> Any:
    """A bar of text that is redrawn in place. If `shown` is None, only a terminal gets it."""
    from tqdm import tqdm  # slow to import

    hidden = None if shown is None else not shown
    return tqdm(
        desc=title, bar_format=LAYOUT, file=_aside(), disable=hidden, dynamic_ncols=True, **options
    )


def say(*lines: str, stream: TextIO | None = None) -> None:
    """Print above any bar, by default where bars go. Users' text in the lines stays text."""
    from tqdm import tqdm

    stream = stream or _aside()
    tqdm.write("\n".join(map(visible, lines)), stream)
    stream.flush()


def _aside() -> TextIO:
    """Standard error, except in a notebook, which would show that on pink as if it were wrong."""
    return sys.stdout if type(sys.stderr).__module__.startswith("ipykernel") else sys.stderr


@dataclass
class LoadingBars:
    """A `progress(task, fraction)` for loading data: a bar for each task that proves slow."""

    shown: bool | None
    task: str = ""
    bar: Any = None

    def __call__(self, task: str, fraction: float) -> None:
        if task != self.task:
            self.close()
            self.task = task
            self.bar = progress_bar(self.shown, visible(task), total=100, delay=1, leave=False)
        self.bar.update(int(100 * fraction) - self.bar.n)

    def close(self) -> None:
        """Take the bar away."""
        if self.task:
            self.bar.close()
            self.task = ""
