"""Finding a run's data again, with the splits that it had, to score the run or to finish it."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from pathlib import Path

import numpy as np

from pycnn.datasets import Dataset
from pycnn.datasets.dataset import cut
from pycnn.datasets.groups import NO_HASHES
from pycnn.datasets.loading import known_name
from pycnn.datasets.reading import DoubtError, LoadContext, LoadOptions, Progress
from pycnn.inference.evaluation import load_for, pooled, renumbered
from pycnn.net import Net
from pycnn.runs.record import LIST, Record, folder_of, hashes_of, part_of, read_record
from pycnn.runs.source import Source, anchored
from pycnn.runs.unseen import with_unseen_test, with_validation
from pycnn.support import InputError, PathLike, prefixed


def data_for(
    net: Net, run: PathLike, source: str | None, progress: Progress, given: LoadOptions
) -> Dataset:
    """What to score a run on: `source`, or else its own data, whose test split stays the same."""
    record = read_record(run) or {}
    places = [source] if source else _places(run, record)
    if not places:
        raise InputError(f"{run} does not record its data; name the data to score it on")
    is_plain = record and given == LoadOptions()
    is_own = not source or anchored(source) == record.get("data")
    found = is_plain and _as_recorded(places, run, record, net, progress)
    if found and (is_own or not found[1].skipped):  # or a copy of its own, with nothing added
        data = found[1]
        if record.get("table"):
            data.notes.append(
                f"if {record['table']} has been corrected since the run began, "
                "name it with --labels to score with the new labels"
            )
        if data.split == "random" and not known_name(places[0]):
            data.notes.append("this run's split is random, so leaks may flatter its score")
        return data

    data = load_for(net, places[0], progress, _as_in_training(given, record, net, is_own))
    if is_plain and is_own:
        data.notes.append(f"{_changed(record)}, so this is not the run's own test split")
    data.notes.extend(_recall(net, run, progress))
    return data


def _as_in_training(given: LoadOptions, record: Record, net: Net, is_own: bool) -> LoadOptions:
    """The options, with the run's for those not given. Only two carry over to other data."""
    names = {*vars(given)} if is_own else {"column", "ignore"}
    if given.labels and Path(given.labels).name != record.get("table"):  # it has other columns
        names.remove("column")
    if net.task == "masks":  # the net knows what each value means
        names.remove("ignore")
    options = {name: getattr(given, name) or record.get(name) for name in names}
    return replace(given, **options)  # type: ignore[arg-type]


def data_to_resume(
    folder: Path, record: Record, net: Net, moved: str | None, progress: Progress
) -> tuple[str, Dataset]:
    """Where the run's data is, and the data. `moved` is where the user says that it is now."""
    places = [moved] if moved else _places(folder, record)
    if not places:
        raise InputError(f"{folder} began on a Dataset in Python; name its files with --data PATH")
    if found := _as_recorded(places, folder, record, net, progress):
        return found
    with prefixed(f"{folder} cannot be resumed; if its data has moved, give --data PATH.\n"):
        replace(part_of(record, Source), data=places[0]).load(progress, net)  # which may say why
        raise InputError(f"{_changed(record)}. Restore {places[0]}, or start a new run")


def with_splits(data: Dataset, trained: Net | None, run: object, progress: Progress) -> Dataset:
    """The data with its three splits settled, for a new net or one `trained` in a `run`."""
    if trained is None:
        return with_validation(data, NO_HASHES)
    data = replace(data, notes=data.notes + _recall(trained, run, progress))
    return with_validation(with_unseen_test(data, trained.trained_on), trained.trained_on)


def _recall(net: Net, run: object, progress: Progress) -> list[str]:
    """Before format 4, a net lacks `trained_on`. Take that from its run's data, or give a note."""
    if len(net.trained_on) or net.steps == 0:
        return []
    if isinstance(run, str | Path):
        record = read_record(run) or {}
        # A list still names the training images, even if some images have changed since.
        is_exact = not (folder_of(run) / LIST).is_file()
        found = record and _as_recorded(_places(run, record), run, record, net, progress, is_exact)
        if found:
            net.trained_on = np.asarray(found[1].train.hashes)
            return []
    return ["the net does not record what it was trained on; any of that here flatters its score"]


def _changed(record: Record) -> str:
    misread = ", or pycnn now reads this data differently than the version that began the run"
    return f"the data has changed since this run began{misread * (record['format'] < 4)}"


def _places(run: PathLike, record: Record) -> list[str]:
    """Where the run's data may be, the likeliest first. A run on a Dataset has no such place."""
    began = record.get("data")
    if not began or known_name(began):
        return [began] if began else []
    folder = folder_of(run).resolve()
    paths = [folder / (record.get("data_relative") or began), Path(began)]
    # Format 1 has no relative path, so the end of the old path is tried near the run.
    pieces = began.replace("\\", "/").split("/")
    for above in [folder, *folder.parents][:4]:
        paths += [above.joinpath(*pieces[start:]) for start in range(1, len(pieces))]
    found = (str(path.resolve()) for path in paths if path.exists() and path != folder)
    return [*dict.fromkeys(found)] or [began]


def _as_recorded(
    places: list[str],
    run: PathLike,
    record: Record,
    net: Net,
    progress: Progress,
    is_exact: bool = True,
) -> tuple[str, Dataset] | None:
    """The first of these places that holds exactly the data that the run began with, and that."""
    own = source = part_of(record, Source)
    if (files := folder_of(run) / LIST).is_file():  # it gives the splits, which stay as they are
        height, width, channels = net.input_shape
        source = Source(labels=files, task=net.task, split="random", preparation=own.preparation)
        source = replace(source, size=(height, width), channels=channels)
    sources = [replace(source, data=anchored(place)) for place in places]
    for i, each in enumerate(sources):
        try:
            for data in _versions(each, record, net, progress):
                is_same = all(record.get(key) == value for key, value in hashes_of(data).items())
                if is_same or not is_exact:
                    return each.data, replace(data, split=own.split)
        except DoubtError as doubt:  # an earlier version may have taken one of the choices
            if i < len(places):
                sources += [replace(each, **vars(choice.options)) for choice in doubt.choices]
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

    data = source.load(progress, net)
    yield as_trained_on(with_unseen_test(data, net.trained_on[: record.get("inherited", 0)]))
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
    anew = cut(
        {"train": pooled(*data._parts.values())}, None, data.task, LoadContext(split="random")
    )
    for each in (data, replace(data, train=anew.train, test=anew.test, held_out=True)):
        yield replace(each.limit(source.limit) if source.limit else each, val=None)
