"""What happened during training, a row for each update."""

import csv
import io
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pycnn.support.arrays import Array
from pycnn.support.errors import InputError
from pycnn.support.files import PathLike, atomic_write
from pycnn.support.tables import csv_bytes

COLUMNS = ["step", "epoch", "loss", "val_loss", "val_accuracy"]


@dataclass
class History:
    """Each row has `step`, `epoch` (1.5 is halfway through the second) and the batch's `loss`.

    The last row of an epoch adds `val_loss` and `val_accuracy`. Some rows add, for each layer,
    `conv1.gradient` and `conv1.update`. Losses leave out decay, so that they can be compared.
    """

    rows: list[dict[str, float]] = field(default_factory=list, repr=False)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def columns(self) -> list[str]:
        """Every name that a row has."""
        return list(dict.fromkeys([*COLUMNS, *(name for row in self.rows for name in row)]))

    def curve(self, name: str) -> tuple[Array, Array]:
        """The epochs at which a column was measured, and its values there."""
        points = np.array([(row["epoch"], row[name]) for row in self.rows if name in row])
        epochs, values = points.reshape(-1, 2).T
        return epochs, values

    def last(self, name: str) -> float | None:
        """The latest value of a column, if it has any."""
        return next((row[name] for row in reversed(self.rows) if name in row), None)

    def save(self, path: PathLike) -> None:
        """Write a CSV file."""
        with atomic_write(path) as file:
            file.write(self.to_csv())

    @classmethod
    def load(cls, path: PathLike) -> "History":
        """Read what `save` wrote."""
        return cls.from_csv(Path(path).read_bytes(), path)

    def to_csv(self) -> bytes:
        columns = self.columns
        return csv_bytes([columns, *([row.get(name) for name in columns] for row in self.rows)])

    @classmethod
    def from_csv(cls, content: bytes, source: PathLike) -> "History":
        try:
            reader = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
            rows = [{name: float(cell) for name, cell in row.items() if cell} for row in reader]
            if not set(COLUMNS) <= set(reader.fieldnames or []):
                raise ValueError(f"expected the columns {','.join(COLUMNS)}")
            rows = [row | {"step": int(row["step"]), "epoch": row["epoch"]} for row in rows if row]
        except (ValueError, TypeError, KeyError, csv.Error) as error:
            raise InputError(f"{source} is not a history that pycnn wrote: {error}") from error
        return cls(rows)
