"""What happened during training, a row for each update."""

import csv
import io
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pycnn.support import (
    Array,
    InputError,
    PathLike,
    atomic_write,
    csv_bytes,
    format_table,
    require_one_of,
)
from pycnn.tasks import FORMATS, TASKS

COLUMNS = ["step", "epoch", "loss", "val_loss", "val_accuracy"]  # that every file has


@dataclass
class History:
    """Each row has `step`, `epoch` (1.5 is halfway through the second) and the batch's `loss`.

    With classes it has the batch's `accuracy` too. The last row of an epoch adds `val_loss`, and
    the task's measures, such as `val_accuracy`. Some rows add, for each layer, `conv1.gradient`
    and `conv1.update`. Losses leave out decay, so that they can be compared.
    """

    rows: list[dict[str, float]] = field(default_factory=list, repr=False)
    # Under early stopping, the weights and buffers of the best epoch so far. Not in the CSV file.
    best_weights: dict[str, Array] = field(default_factory=dict, repr=False, compare=False)
    unwatched: int = field(default=0, repr=False, compare=False)  # first epochs that cannot be it

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def columns(self) -> list[str]:
        """Every name that a row has."""
        return list(dict.fromkeys([*COLUMNS, *(name for row in self.rows for name in row)]))

    def curve(self, name: str) -> tuple[Array, Array]:
        """The epochs at which a column was measured, and its values there."""
        points = np.array([(row["epoch"], row[name]) for row in self.rows if name in row])
        if not len(points):
            require_one_of("column", name, dict.fromkeys([*self.columns, "accuracy"]))
        epochs, values = points.reshape(-1, 2).T
        return epochs, values

    def last(self, name: str) -> float | None:
        """The latest value of a column, if it has any."""
        return next((row[name] for row in reversed(self.rows) if name in row), None)

    def epochs(self) -> list[dict[str, float]]:
        """A row for each finished epoch: its mean `loss` and `accuracy`, and its validation."""
        ends = (end for end, row in enumerate(self.rows, 1) if "val_loss" in row)
        return [epoch_ending(self, end) for end in ends]

    def __repr__(self) -> str:
        epochs = self.epochs()
        title = f"History of {len(self):,} steps and {len(epochs)} whole epochs"
        names = list(epochs[-1]) if epochs else []
        rows = [[shown(name, row[name]) if name in row else "" for name in names] for row in epochs]
        rows = rows if len(rows) <= 10 else [*rows[:3], ["..."] * len(names), *rows[-6:]]
        return f"{title}\n{format_table([names, *rows], left=0)}" if rows else title

    def save(self, path: PathLike) -> None:
        """Write a CSV file."""
        with atomic_write(path) as file:
            file.write(self.to_csv())

    @classmethod
    def load(cls, path: PathLike) -> "History":
        """Read what `save` wrote."""
        return cls.from_csv(Path(path).read_bytes(), path)

    def to_csv(self) -> bytes:
        """The content of the CSV file."""
        columns = self.columns
        return csv_bytes([columns, *([row.get(name) for name in columns] for row in self.rows)])

    @classmethod
    def from_csv(cls, content: bytes, source: PathLike) -> "History":
        """The history in a CSV file's content. `source` names it in messages."""
        try:
            reader = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
            rows = [{name: float(cell) for name, cell in row.items() if cell} for row in reader]
            if not set(COLUMNS) <= set(reader.fieldnames or []):
                raise ValueError(f"expected the columns {','.join(COLUMNS)}")
            rows = [row | {"step": int(row["step"]), "epoch": row["epoch"]} for row in rows if row]
        except (ValueError, TypeError, KeyError, csv.Error) as error:
            raise InputError(f"{source} is not a history that pycnn wrote: {error}") from error
        return cls(rows)


def epoch_ending(history: History, end: int) -> dict[str, float]:
    """The summary of the epoch that ends with so many steps."""
    rows, start = history.rows, end - 1
    while start and "val_loss" not in rows[start - 1]:
        start -= 1
    summary: dict[str, float] = {"epoch": round(rows[end - 1]["epoch"])}
    for name in ("loss", "accuracy"):
        if values := [step[name] for step in rows[start:end] if name in step]:
            summary[name] = sum(values) / len(values)
    return summary | {name: v for name, v in rows[end - 1].items() if name.startswith("val_")}


def shown(column: str, value: float) -> str:
    """A number of the history, as text."""
    return format(
        value, "g" if column == "epoch" else FORMATS.get(column.removeprefix("val_"), ".4f")
    )


def main_metric_of(history: History) -> str | None:
    """The measure of its task that its validation has, such as "accuracy" or "iou"."""
    row = next((row for row in reversed(history.rows) if "val_loss" in row), {})
    headlines = (
        task.main_metric for task in reversed(TASKS.values())
    )  # masks have an accuracy too
    return next((name for name in headlines if f"val_{name}" in row), None)


def best_epoch(history: History) -> int | None:
    """The first epoch with the lowest validation loss, counted from 1."""
    epochs, losses = (a[history.unwatched :] for a in history.curve("val_loss"))
    return round(epochs[losses.argmin()]) if len(epochs) else None


def is_over(history: History, epochs: int, patience: int | None) -> bool:
    """Whether all the epochs are validated, or the last `patience` have failed to beat the best."""
    done = next((row["epoch"] for row in reversed(history.rows) if "val_loss" in row), 0)
    return done >= epochs or bool(patience and (b := best_epoch(history)) and done >= b + patience)
