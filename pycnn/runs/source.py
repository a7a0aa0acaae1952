"""Where a run's data came from, in enough detail to load it again."""

from dataclasses import dataclass, replace
from pathlib import Path

from pycnn.datasets import Dataset, load
from pycnn.datasets.loading import known_name
from pycnn.datasets.reading import Progress


@dataclass(frozen=True)
class Source:
    """The flags of `pycnn train` that shape the data."""

    data: str
    size: tuple[int, int] | None = None
    gray: bool = False
    limit: int | None = None
    preparation: str = "resize"
    channels: int | None = None

    def anchored(self) -> "Source":
        """The same source, from whatever folder it is asked for."""
        return replace(
            self, data=known_name(self.data) or str(Path(self.data).expanduser().resolve())
        )

    def load(self, progress: Progress | None = None) -> Dataset:
        """The data, cut to the limit."""
        data = load(
            self.data,
            size=self.size,
            gray=self.gray,
            channels=self.channels,
            preparation=self.preparation,
            progress=progress,
        )
        return data if self.limit is None else data.limit(self.limit)
