"""Where a run's data comes from, and loading it in the shape that the run needs."""

from dataclasses import dataclass, replace
from pathlib import Path

from pycnn import datasets
from pycnn.datasets import Dataset
from pycnn.datasets.loading import known_name
from pycnn.datasets.reading import LoadOptions, Progress
from pycnn.datasets.tree import expanded
from pycnn.inference.prediction import image_shape
from pycnn.models.transfer import require_suited
from pycnn.net import Net
from pycnn.support import InputError, PathLike, require_one_of
from pycnn.tasks import TASKS


@dataclass(frozen=True)
class Source(LoadOptions):
    """The flags of `pycnn train` that shape the data. All but `data` are keywords of `load`."""

    data: str = ""
    size: int | tuple[int, int] | None = None
    gray: bool = False
    limit: int | None = None
    preparation: str = "resize"
    channels: int | None = None
    split: str = "blocks"

    def load(self, progress: Progress | None = None, net: Net | None = None) -> Dataset:
        """The data, cut to the limit. A `net` that was trained on it gives its encoding."""
        flags = {name: value for name, value in vars(self).items() if name != "data"}
        if net:
            flags |= {key: getattr(net, key) for key in ("pixel_min", "pixel_max", "mask_values")}
        return datasets.load(self.data, progress=progress, **flags)


DATA_OPTIONS = ("size", "gray", "limit", "whole", "split", *vars(LoadOptions()))


def anchored(data: PathLike) -> str:
    """A data set's name, or a path that leads to the same place from any folder."""
    return known_name(data) or str(expanded(data).resolve())


def load_data(
    data: Dataset | PathLike, trained: Net | None, progress: Progress, **options: object
) -> tuple[Source, Dataset]:
    """The data, as a `trained` net would want it, and how to load it again."""
    whole = options.pop("whole", False)
    source = Source(**options)  # type: ignore[arg-type]
    if source.task:
        require_one_of("task", source.task, TASKS)
    if isinstance(data, Dataset):
        if unused := [name for name in options if options[name] and name not in ("limit", "task")]:
            raise InputError(f"{unused[0]} is for data that is loaded; give it to datasets.load")
        if source.task not in (None, data.task):
            raise InputError(f"these labels are {data.task}; give task to load or from_arrays")
        return source, data if source.limit is None else data.limit(source.limit)
    if not isinstance(data, str | Path):
        raise InputError("data must be a name, a path, or Dataset.from_arrays(images, labels)")
    source = replace(source, data=data if isinstance(data, str) else str(expanded(data).absolute()))
    if trained is not None:
        require_suited(trained, source.task or trained.task)
        height, width, channels = image_shape(trained)
        if source.gray and channels == 3:
            raise InputError("--from sets the colour of the images; leave out --gray")
        size = source.size or (height, width)
        sides = (size, size) if isinstance(size, int) else (size[0], size[1])
        is_resized = whole or (trained.preparation == "digit" and sides != (28, 28))
        preparation = "resize" if is_resized else trained.preparation
        source = replace(source, size=sides, preparation=preparation, channels=channels)
    loaded = source.load(progress)
    if trained and trained.classes == loaded.classes and trained.pixel_max > loaded.pixel_max:
        loaded = source.load(progress, trained)  # as it was trained on them
    paths = {name: getattr(source, name) for name in ("labels", "val", "test")}
    paths = {name: path and str(expanded(path).resolve()) for name, path in paths.items()}
    return replace(source, data=anchored(source.data), **paths), loaded
