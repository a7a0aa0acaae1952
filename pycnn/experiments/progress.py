"""Telling the user how training goes: a bar, and a call after each step."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pycnn.experiments.history import History


@dataclass(frozen=True)
class Step:
    """What `on_step` is told after each update."""

    number: int  # from 1 to total
    total: int
    examples: int  # in this batch
    history: History

    @property
    def ends_epoch(self) -> bool:
        """Whether the net has just been validated."""
        return "val_loss" in self.history.rows[-1]


def progress_bar(shown: bool, **options: Any) -> Any:
    """A bar of text on standard error, which terminals and notebooks both redraw in place."""
    from tqdm import tqdm  # slow to import

    return tqdm(disable=not shown, **options)


@contextmanager
def reporting(
    done: int, total: int, shown: bool, on_step: Callable[[Step], None] | None
) -> Iterator[Callable[[Step], None]]:
    """A function to call after each step. It moves the bar, and calls `on_step`."""
    layout = "{desc} {percentage:3.0f}%|{bar:20}| {elapsed}<{remaining}{postfix}"
    with progress_bar(shown, initial=done, total=total, desc="training", bar_format=layout) as bar:

        def report(step: Step) -> None:
            if shown:
                bar.set_postfix_str(_latest(step.history), refresh=False)
                bar.update()
            if on_step:
                on_step(step)

        yield report


def _latest(history: History) -> str:
    recent = [row["loss"] for row in history.rows[-20:]]
    text = f"epoch {history.rows[-1]['epoch']:.1f}, loss {sum(recent) / len(recent):.3f}"
    accuracy = history.last("val_accuracy")
    return text if accuracy is None else f"{text}, val accuracy {accuracy:.2%}"
