"""Where a run's data comes from, and finding it again to score the run or to finish it."""

import os
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path

from pycnn import datasets
from pycnn.datasets import Dataset
from pycnn.datasets.dataset import cut
from pycnn.datasets.loading import known_name
from pycnn.datasets.reading import DoubtError, LoadOptions, Progress, Several, as_texts
from pycnn.datasets.tree import expanded
from pycnn.inference.evaluation import in_file_order, load_for, renumbered
from pycnn.inference.prediction import picture_shape
from pycnn.models.transfer import require_suited
from pycnn.net import Net
from pycnn.runs.record import LIST, Record, folder_of, hashes_of, part_of, read_record
from pycnn.support import InputError, PathLike, require_one_of
from pycnn.tasks import TASKS


@dataclass(frozen=True)
class Source:
    """The flags of `pycnn train` that shape the data. All but the first are those of `load`."""

    data: str
    size: int | tuple[int, int] | None = None
    gray: bool = False
    limit: int | None = None
    preparation: str = "resize"
    channels: int | None = None
    labels: PathLike | None = None
    column: Several = None
    val: PathLike | None = None
    test: PathLike | None = None
    task: str | None = None
    ignore: Several = None

    def anchored(self) -> "Source":
        """The same source, from whatever folder it is asked for."""
        labels, val, test = (
            path and os.fspath(expanded(path).resolve() if expanded(path).exists() else path)
            for path in (self.labels, self.val, self.test)
        )
        data = known_name(self.data) or str(expanded(self.data).resolve())
        return replace(self, data=data, labels=labels, val=val, test=test)

    def load(self, progress: Progress | None = None, net: Net | None = None) -> Dataset:
        """The data, cut to the limit. A `net` that was trained on it gives its encoding."""
        flags = {name: value for name, value in vars(self).items() if name != "data"}
        if net:
            flags |= {key: getattr(net, key) for key in ("pixel_min", "pixel_max", "mask_values")}
        return datasets.load(self.data, progress=progress, **flags)


DATA_OPTIONS = (
    "size",
    "gray",
    "limit",
    "whole",
    "labels",
    "column",
    "val",
    "test",
    "task",
    "ignore",
)


def load_data(
    data: Dataset | PathLike, trained: Net | None, progress: Progress, **options: object
) -> tuple[Source, Dataset]:
    """The data, as a `trained` net would want it, and how to load it again."""
    whole, source = options.pop("whole", False), Source("")
    source = replace(source, **options)  # type: ignore[arg-type]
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
        height, width, channels = picture_shape(trained)
        if source.gray and channels == 3:
            raise InputError("--from sets the colour of the pictures; leave out --gray")
        size = source.size or (height, width)
        sides = (size, size) if isinstance(size, int) else (size[0], size[1])
        is_resized = whole or (trained.preparation == "digit" and sides != (28, 28))
        preparation = "resize" if is_resized else trained.preparation
        source = replace(source, size=sides, preparation=preparation, channels=channels)
    loaded = source.load(progress)
    if trained and trained.classes == loaded.classes and trained.pixel_max > loaded.pixel_max:
        loaded = source.load(progress, trained)  # as it was trained on them
    return source.anchored(), loaded


def data_for(
    net: Net, run: PathLike, source: str | None, progress: Progress, said: LoadOptions | None = None
) -> Dataset:
    """What to score a run on. Its own data is loaded as it was, so the test part is the same."""
    record, is_plain = read_record(run), said in (None, LoadOptions())
    own_path = record and record["data"]  # empty for a run on a Dataset
    source = source or own_path or None
    if source is None:
        raise InputError(f"{run} does not record its data; name the data to score it on")
    if record and is_plain and own_path in (source, Source(source).anchored().data):
        place, data, same = _own_data(folder_of(run), record, net, None, progress)
        if not same:
            data.notes.append(f"{_changed(record)}, so the net may have learned some test examples")
        return data if data.shape == net.input_shape else load_for(net, place, progress)
    if record and is_plain and (own := _as_recorded(source, folder_of(run), record, net, progress)):
        _, data = own
        data.notes.append(f"{source} is the run's own data, so its test part is scored")
        return data
    if record and said and not said.ignore and net.task != "masks":  # a mask's values are the net's
        said = replace(said, ignore=as_texts(record.get("ignore")))
    if record and said and not (said.column or said.labels):  # as in training
        said = replace(said, column=tuple(map(str, record.get("column") or ())))
    return load_for(net, source, progress, said)


def data_to_resume(
    folder: Path, record: Record, net: Net, moved: str | None, progress: Progress
) -> tuple[str, Dataset]:
    """Where the run's data is, and the data. `moved` is where the user says that it is now."""
    if not (moved or record["data"]):
        raise InputError(f"{folder} began on a Dataset in Python; name its files with --data PATH")
    try:
        place, data, same = _own_data(folder, record, net, moved, progress)
    except InputError as error:
        if not Path(moved or record["data"]).exists():
            raise InputError(f"{error}. If the data has moved, give --data PATH") from error
        cause = str(error).partition("\n")[0]
        raise InputError(f"{folder} cannot be resumed: {_changed(record)}.\n{cause}") from error
    if not same:
        raise InputError(
            f"{folder} cannot be resumed: {_changed(record)}. Restore {place}, or start a new run"
        )
    return place, data


def _changed(record: Record) -> str:
    misread = ", or pycnn now reads this data differently than the version that began the run"
    return f"the data has changed since this run began{misread * (record['format'] < 4)}"


def _own_data(
    folder: Path, record: Record, net: Net, given: str | None, progress: Progress
) -> tuple[str, Dataset, bool]:
    """Where the run's data is, the data, and whether it is still the same."""
    began = record["data"]
    if given or known_name(began):
        recorded, guessed = [given or began], []
    else:
        relative = [str(folder / path) for path in [record.get("data_relative")] if path]
        recorded = [path for path in (*relative, began) if Path(path).exists()]
        guessed = [path for path in _guesses(folder, began) if Path(path).exists()]
    for place in dict.fromkeys(Source(path).anchored().data for path in recorded + guessed):
        if found := _as_recorded(place, folder, record, net, progress):
            return *found, True
    source = replace(part_of(record, Source), data=[*recorded, began][0]).anchored()
    return source.data, source.load(progress, net), False


def _guesses(folder: Path, old: str) -> Iterator[str]:
    """Where data would be that has moved together with the run: its path's end, nearby."""
    here, pieces = folder.resolve(), old.replace("\\", "/").split("/")
    for above in [here, *here.parents][:4]:
        for start in range(1, len(pieces)):
            yield str(above.joinpath(*pieces[start:]))


def _as_recorded(
    place: str, folder: Path, record: Record, net: Net, progress: Progress
) -> tuple[str, Dataset] | None:
    """The data at this place or within it, if it is exactly what the run began with."""
    source = replace(part_of(record, Source), data=place)
    if (folder / LIST).is_file():
        height, width, channels = net.input_shape
        source = Source(place, (height, width), False, None, source.preparation, channels)
        source = replace(source, labels=folder / LIST, task=net.task)
    sources = [source]
    for each in sources:
        try:
            for data in _versions(each, record, net, progress):
                if all(record.get(key) == value for key, value in hashes_of(data).items()):
                    return place, data
        except DoubtError as doubt:  # an earlier version may have taken one of the choices
            if each is source:
                sources += [replace(source, **vars(choice.options)) for choice in doubt.choices]
        except InputError:
            continue
    return None


def _versions(source: Source, record: Record, net: Net, progress: Progress) -> Iterator[Dataset]:
    """The data as it loads now, and then as the version that began the run may have loaded it."""

    def as_trained_on(data: Dataset) -> Dataset:
        # Before format 3, a run took its validation examples from the training split.
        data = replace(data, columns=net.columns, val=data.val if record["format"] > 2 else None)
        if not net.classes or data.classes == net.classes:
            return data
        # A limit may leave a tag without an image.
        parts = {name: renumbered(data, part, net.classes) for name, part in data._parts.items()}
        return replace(data, **parts, classes=net.classes)  # type: ignore[arg-type]

    yield as_trained_on(data := source.load(progress, net))
    if record["format"] > 3:
        return
    # 65,535 was white in every 16-bit PNG file, and in format 1 also in TIFF files.
    full_range = copy(net)
    full_range.pixel_max = 65535
    yield as_trained_on(source.load(progress, full_range))
    if record["format"] > 2:
        return
    # It met every broken file before it applied a limit.
    is_full = data.pixel_max > 255 and record["format"] == 1
    data = replace(source, limit=None).load(progress, full_range if is_full else net)
    # It knew no splits in lists, or inside class folders.
    pooled = cut({"train": in_file_order(*data._parts.values())}, data.classes, data.task)
    for each in (data, replace(data, train=pooled.train, test=pooled.test, held_out=True)):
        yield replace(each.limit(source.limit) if source.limit else each, val=None)
