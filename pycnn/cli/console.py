"""Results go to standard output; progress and notes go to standard error."""

import json
import shutil
import sys
from time import perf_counter
from typing import TextIO

from pycnn.datasets import Dataset
from pycnn.experiments.progress import Step
from pycnn.support.tables import visible

MAX_NAMED = 10  # of the files that were skipped


def result(text: str) -> None:
    """Print to standard output."""
    _print(text, sys.stdout)


def result_json(value: object) -> None:
    """Print the one value of --json."""
    result(json.dumps(value, indent=2))


def note(text: str) -> None:
    """Print to standard error."""
    _print(text, sys.stderr)


def notes_on(data: Dataset, most: int | None = MAX_NAMED) -> None:
    """Say what loading assumed and left out."""
    for text in data.notes:
        note(f"note: {text}")
    for file, reason in list(data.skipped.items())[:most]:
        note(f"skipped {file}: {reason}")
    if most and len(data.skipped) > most:
        note(f"skipped {len(data.skipped) - most} more; 'pycnn data' lists them all")


def progress(task: str, share: float) -> None:
    """Show a task that is proving slow: as a bar on a terminal, and now and then elsewhere."""
    if _status.is_due(0.2 if sys.stderr.isatty() else 2):
        (_status.show if sys.stderr.isatty() else note)(f"{task} {_bar(share)} {share:.0%}")


class TrainingReport:
    """An `on_step` that prints a line for each epoch, and between them a bar on a terminal."""

    def __init__(self, epochs: int) -> None:
        self.epochs, self.began = epochs, perf_counter()
        self.steps = self.examples = 0
        self.losses: list[float] = []  # of this epoch

    def __call__(self, step: Step) -> None:
        row = step.history.rows[-1]
        self.steps, self.examples = self.steps + 1, self.examples + step.examples
        self.losses.append(row["loss"])
        if not (step.ends_epoch or (sys.stderr.isatty() and _status.is_due(0.1))):
            return
        seconds, loss = perf_counter() - self.began, sum(self.losses) / len(self.losses)
        speed = f"{self.examples / seconds:,.0f} images/s"
        if step.ends_epoch:
            self.losses = []
            note(
                f"epoch {row['epoch']:{len(str(self.epochs))}.0f}/{self.epochs}  loss {loss:.4f}  "
                f"val loss {row['val_loss']:.4f}  val accuracy {row['val_accuracy']:.2%}  {speed}"
            )
        else:
            left = round(seconds / self.steps * (step.total - step.number))
            _status.show(
                f"{_bar(step.number / step.total)} loss {loss:.4f}  {speed}  "
                f"{left // 60}:{left % 60:02} left"
            )


class _StatusLine:
    """The terminal's last line, which is written over again and again."""

    def __init__(self) -> None:
        self.length, self.shown_at = 0, perf_counter()

    def is_due(self, seconds: float) -> bool:
        return perf_counter() - self.shown_at >= seconds

    def show(self, text: str) -> None:
        text = text[: shutil.get_terminal_size().columns - 1] if text else text
        if text or self.length:
            print(f"\r{text:{self.length}}\r", end="", file=sys.stderr, flush=True)
        self.length, self.shown_at = len(text), perf_counter()


def _print(text: str, stream: TextIO) -> None:
    _status.show("")
    print(*map(visible, text.split("\n")), sep="\n", file=stream, flush=True)


def _bar(share: float) -> str:
    return f"[{'#' * round(24 * share):-<24}]"


_status = _StatusLine()
