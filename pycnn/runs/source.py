"""Where a run's data came from, in enough detail to load it again."""

from dataclasses import dataclass, replace

from pycnn.datasets import Dataset, load
from pycnn.datasets.loading import known_name
from pycnn.datasets.reading import Progress
from pycnn.datasets.tree import expanded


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
        return replace(self, data=known_name(self.data) or str(expanded(self.data).resolve()))

    def load(self, progress: Progress | None = None, *, pixel_max: int | None = None) -> Dataset:
        """The data, cut to the limit. `pixel_max` is that of a net that has learned from it."""
        return load(
            self.data,
            size=self.size,
            gray=self.gray,
            channels=self.channels,
            preparation=self.preparation,
            limit=self.limit,
            pixel_max=pixel_max,
            progress=progress,
        )
