"""What happened during training, with a row for each update."""

import csv
import io
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

import numpy as np

from pycnn.net import Net
from pycnn.support import (
    Array,
    InputError,
    PathLike,
    csv_bytes,
    format_table,
    require_one_of,
    write_file,
)
from pycnn.tasks import FORMATS, TASKS, Metrics

COLUMNS = ["step", "epoch", "loss", "val_loss", "val_accuracy"]  # that every file has


@dataclass
class History:
    """Each row has `step`, `epoch` (1.5 is halfway through the second) and the batch's `loss`.

    With classes, a row has the batch's `accuracy` too. The last row of an epoch adds `val_loss`
    and the task's metrics, such as `val_accuracy`. Some rows add each layer's gradient and update
    sizes, as `conv1.gradient` and `conv1.update`. Losses leave out decay, so that they compare.
    """

    rows: list[Metrics] = field(default_factory=list)
    # For early stopping, and not in the CSV file: the best epoch's weights and buffers, and how
    # many epochs had passed before it began to watch.
    best_weights: dict[str, Array] = field(default_factory=dict, compare=False)
    unwatched: int = field(default=0, compare=False)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def columns(self) -> list[str]:
        """Every name that a row has."""
        names = [name for row in self.rows for name in row]
        return list(dict.fromkeys(COLUMNS + names))

    def curve(self, name: str) -> tuple[Array, Array]:
        """The epochs at which a column was recorded, and its values there."""
        rows = [row for row in self.rows if name in row]
        if not rows and name != "accuracy":
            require_one_of("column", name, self.columns)
        return np.array([row["epoch"] for row in rows]), np.array([row[name] for row in rows])

    def last(self, name: str) -> float | None:
        """The latest value of a column, if it has any."""
        return next((row[name] for row in reversed(self.rows) if name in row), None)

    def epochs(self) -> list[Metrics]:
        """A row for each finished epoch: its mean `loss` and `accuracy`, and its validation."""
        summaries = []
        steps = []
        for row in self.rows:
            steps.append(row)
            if "val_loss" in row:
                summary: Metrics = {"epoch": round(row["epoch"])}
                for name in ("loss", "accuracy"):
                    if name in row:
                        summary[name] = fmean(step[name] for step in steps if name in step)
                summaries.append(summary | {n: v for n, v in row.items() if n.startswith("val_")})
                steps = []
        return summaries

    def __repr__(self) -> str:
        epochs = self.epochs()
        title = f"History of {len(self):,} steps and {len(epochs)} whole epochs"
        if not epochs:
            return title
        names = list(epochs[-1])
        rows = [[format_value(n, row[n]) if n in row else "" for n in names] for row in epochs]
        if len(rows) > 10:
            rows[3:-6] = [["..."] * len(names)]
        return f"{title}\n{format_table([names, *rows], left=0)}"

    # Where training stands.

    def next_epoch(self, steps_per_epoch: int) -> int:
        """The epoch to go on with, from 0. An epoch is not over until it has been validated."""
        if self.rows and "val_loss" not in self.rows[-1]:
            return (len(self) - 1) // steps_per_epoch
        return len(self) // steps_per_epoch

    def best_epoch(self) -> int | None:
        """The first epoch with the lowest validation loss, counted from 1."""
        epochs, losses = (values[self.unwatched :] for values in self.curve("val_loss"))
        return round(epochs[losses.argmin()]) if len(epochs) else None

    def is_over(self, epochs: int, patience: int | None) -> bool:
        """Whether all the epochs are done, or the last `patience` have not beaten the best."""
        done = next((row["epoch"] for row in reversed(self.rows) if "val_loss" in row), 0)
        if patience:
            epochs = min(epochs, (self.best_epoch() or epochs) + patience)
        return done >= epochs

    def restore_best_weights(self, net: Net) -> None:
        """Put the best epoch's weights and buffers back, if early stopping has kept them."""
        arrays = net.arrays()
        for name, best in self.best_weights.items():
            arrays[name][...] = best

    # As a CSV file.

    def save(self, path: PathLike) -> None:
        """Write a CSV file."""
        write_file(path, self.to_csv())

    @classmethod
    def load(cls, path: PathLike) -> "History":
        """Read what `save` wrote."""
        return cls.from_csv(Path(path).read_bytes(), path)

    def to_csv(self) -> bytes:
        """The content of the CSV file."""
        columns = self.columns
        return csv_bytes([columns, *(map(row.get, columns) for row in self.rows)])

    @classmethod
    def from_csv(cls, content: bytes, path: PathLike) -> "History":
        """The history in a CSV file's content. The path is for messages."""
        try:
            reader = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
            rows = [{name: float(cell) for name, cell in row.items() if cell} for row in reader]
            if not set(COLUMNS) <= set(reader.fieldnames or []):
                raise ValueError(f"expected the columns {','.join(COLUMNS)}")
            rows = [row | {"step": int(row["step"]), "epoch": row["epoch"]} for row in rows if row]
        except (ValueError, TypeError, KeyError, csv.Error) as error:
            raise InputError(f"{path} is not a history that pycnn wrote: {error}") from error
        return cls(rows)


def format_value(column: str, value: float) -> str:
    """A number of the history, as text."""
    if column == "epoch":
        return f"{value:g}"
    return format(value, FORMATS.get(column.removeprefix("val_"), ".4f"))


def main_metric_of(history: History) -> str | None:
    """The main metric of the task that was validated, such as "accuracy" or "iou"."""
    row = next((row for row in reversed(history.rows) if "val_loss" in row), {})
    for task in reversed(TASKS.values()):  # classes last, since masks have an accuracy too
        if f"val_{task.main_metric}" in row:
            return task.main_metric
    return None
