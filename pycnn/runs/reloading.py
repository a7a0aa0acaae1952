"""Loading an earlier run's data again, with the splits that it had, to score or to resume it.

The run's record has hashes of its data, which tell whether what was loaded is the same.
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pycnn.datasets.catalog import known_name
from pycnn.datasets.context import DoubtError, LoadContext, LoadOptions, Progress
from pycnn.datasets.dataset import NO_HASHES, Dataset
from pycnn.datasets.splitting import make_splits
from pycnn.loops.evaluation import load_for, renumber
from pycnn.net import Net
from pycnn.runs.data import (
    DataOptions,
    absolute,
    concatenate,
    with_unseen_test,
    with_validation_split,
)
from pycnn.runs.record import (
    FILE_LIST,
    Record,
    data_hashes,
    folder_of,
    options_in,
    read_record,
    with_stored_splits,
)
from pycnn.support import InputError, PathLike, prefixed


def data_to_resume(
    folder: Path, record: Record, net: Net, moved: str | None, progress: Progress
) -> tuple[str, Dataset]:
    """Where the run's data is, and the data. `moved` is where the user says that it is now."""
    places = [moved] if moved else _places(folder, record)
    if not places:
        raise InputError(f"{folder} began on a Dataset in Python; name its files with --data PATH")
    found = _find_data(places, folder, record, net, progress)
    if found:
        return found
    with prefixed(f"{folder} cannot be resumed; if its data has moved, give --data PATH.\n"):
        options = replace(options_in(record, DataOptions), data=places[0])
        options.load(progress, net)  # if this fails, its error is the more exact one
        raise InputError(f"{_has_changed(record)}. Restore {places[0]}, or start a new run")


def data_to_score(
    net: Net, run: PathLike, path: str | None, progress: Progress, given: LoadOptions
) -> Dataset:
    """The data at `path`, or else the run's own data, whose test split stays as it was."""
    record = read_record(run)
    places = [path] if path else _places(run, record)
    if not places:
        raise InputError(f"{run} does not record its data; name the data to score it on")
    is_own = not path or absolute(path) == record.get("data")
    notes = []
    if record and given == LoadOptions():
        found = _find_data(places, run, record, net, progress)
        if found and (is_own or not found[1].skipped):  # or a copy of its own, with nothing added
            return _with_doubts(*found, record)
        if is_own:
            notes.append(f"{_has_changed(record)}, so this is not the run's own test split")

    # The run's options fill in those that are not given. Only two carry over to other data.
    names = set(vars(given)) if is_own else {"column", "ignore"}
    if given.labels and Path(given.labels).name != record.get("table"):  # it has other columns
        names.remove("column")
    if net.task == "masks":  # the net knows what each value means
        names.remove("ignore")
    options: dict[str, Any] = {name: getattr(given, name) or record.get(name) for name in names}
    data = load_for(net, places[0], progress, replace(given, **options))
    return replace(data, notes=data.notes + notes + _recall_training_set(net, run, progress))


def _with_doubts(place: str, data: Dataset, record: Record) -> Dataset:
    """A run's own data, with notes on what may mislead in a score on it."""
    if record.get("table"):
        data.notes.append(
            f"if {record['table']} has been corrected since the run began, "
            "name it with --labels to score with the new labels"
        )
    if data.split == "random" and not known_name(place):
        data.notes.append("this run's split is random, so leaks may flatter its score")
    return data


def with_splits(data: Dataset, trained: Net | None, run: object, progress: Progress) -> Dataset:
    """The data with its three splits settled, for a new net or for one `trained` in a `run`."""
    if not trained:
        return with_validation_split(data, NO_HASHES)
    data = replace(data, notes=data.notes + _recall_training_set(trained, run, progress))
    return with_validation_split(with_unseen_test(data, trained.trained_on), trained.trained_on)


def _recall_training_set(net: Net, run: object, progress: Progress) -> list[str]:
    """Before format 4, a net lacks `trained_on`. Fill that in from its run, or return a note."""
    if len(net.trained_on) or net.steps == 0:
        return []
    if isinstance(run, str | Path):
        record = read_record(run)
        # A list of files still names the training images, even if some have changed since.
        is_exact = not (folder_of(run) / FILE_LIST).is_file()
        found = _find_data(_places(run, record), run, record, net, progress, is_exact)
        if found:
            net.trained_on = np.asarray(found[1].train.hashes)
            return []
    return ["the net does not record what it was trained on; any of that here flatters its score"]


def _has_changed(record: Record) -> str:
    text = "the data has changed since this run began"
    if record["format"] < 4:
        text += ", or pycnn now reads this data differently than the version that began the run"
    return text


def _places(run: PathLike, record: Record) -> list[str]:
    """Where the run's data may be, the likeliest first. A run on a Dataset has no such place."""
    original = record.get("data")
    if not original:
        return []
    if known_name(original):
        return [original]
    folder = folder_of(run).resolve()
    paths = [folder / (record.get("data_relative") or original), Path(original)]
    # Format 1 has no relative path, so each ending of the original path is tried near the run.
    names = original.replace("\\", "/").split("/")
    for parent in [folder, *folder.parents][:4]:
        paths += [parent.joinpath(*names[start:]) for start in range(1, len(names))]
    found = (str(path.resolve()) for path in paths if path.exists() and path != folder)
    return [*dict.fromkeys(found)] or [original]


def _find_data(
    places: list[str],
    run: PathLike,
    record: Record,
    net: Net,
    progress: Progress,
    is_exact: bool = True,
) -> tuple[str, Dataset] | None:
    """The first of these places that holds the data that the run began with, and that data."""
    options = options_in(record, DataOptions)
    split = options.split
    file_list = folder_of(run) / FILE_LIST
    if file_list.is_file():  # it gives the labels and the splits, which stay as they are
        height, width, channels = net.input_shape
        options = DataOptions(
            labels=file_list,
            task=net.task,
            size=(height, width),
            channels=channels,
            preparation=options.preparation,
            split="random",
            draft=options.draft,
        )
    attempts = [replace(options, data=absolute(place)) for place in places]
    for i, attempt in enumerate(attempts):
        try:
            for data in _load_as_each_version(attempt, record, net, progress):
                hashes = data_hashes(data)
                if not is_exact or hashes == {key: record.get(key) for key in hashes}:
                    return attempt.data, with_stored_splits(replace(data, split=split), run)
        except DoubtError as doubt:  # an earlier version may have taken one of the choices
            if i < len(places):
                attempts += [replace(attempt, **vars(choice.options)) for choice in doubt.choices]
        except InputError:
            continue
    return None


def _load_as_each_version(
    options: DataOptions, record: Record, net: Net, progress: Progress
) -> Iterator[Dataset]:
    """The data as it loads now, and then as the version that began the run may have loaded it."""

    def as_trained_on(data: Dataset) -> Dataset:
        # Before format 3, a run took its validation examples from the training split.
        data = replace(data, columns=net.columns, val=data.val if record["format"] > 2 else None)
        if not net.classes or data.classes == net.classes:
            return data
        # A limit may leave a tag without an image.
        splits: dict[str, Any] = {
            name: renumber(data, split, net.classes) for name, split in data._parts.items()
        }
        return replace(data, **splits, classes=net.classes)

    data = options.load(progress, net)
    yield as_trained_on(with_unseen_test(data, net.trained_on[: record.get("inherited", 0)]))
    if record["format"] > 3:
        return

    # Up to format 3, 65,535 was white in every 16-bit PNG file; in format 1, in TIFF files too.
    full_range = copy(net)
    full_range.pixel_max = 65535
    yield as_trained_on(options.load(progress, full_range))
    if record["format"] > 2:
        return

    # Up to format 2, the limit was applied after every broken file had been left out,
    # and splits in lists or inside class folders were not known.
    is_full_range = data.pixel_max > 255 and record["format"] == 1
    data = replace(options, limit=None).load(progress, full_range if is_full_range else net)
    examples = concatenate(*data._parts.values())
    anew = make_splits({"train": examples}, None, data.task, LoadContext(split="random"))
    for version in (data, replace(data, train=anew.train, test=anew.test, held_out=True)):
        yield replace(version.limit(options.limit) if options.limit else version, val=None)
