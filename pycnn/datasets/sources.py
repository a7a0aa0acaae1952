"""From a path, and what the user has said, to a data set of arrays or of image files."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pycnn.datasets import catalog, formats
from pycnn.datasets.dataset import Dataset, from_parts
from pycnn.datasets.finding import find
from pycnn.datasets.finding.candidate import Candidate
from pycnn.datasets.imagetable import Row
from pycnn.datasets.reading import DoubtError, LoadContext, LoadOptions
from pycnn.datasets.table import IrrelevantTableError, is_table
from pycnn.datasets.tree import File, Folder, Given, expanded, files_at, folder_of, look, relative
from pycnn.support import InputError, PathLike, prefixed
from pycnn.tasks import TASKS


def read_path(path: Path, reading: LoadContext) -> Dataset:
    """The data in a file or a folder."""
    source = look(path, reading)
    if not source:
        raise InputError(
            f"no file, folder or data set is called '{path}'; "
            f"the data sets are {', '.join(catalog.NAMES)}"
        )
    root = path if isinstance(source, Folder) else path.parent
    paths = {flag: getattr(reading.options, flag) for flag in ("labels", "val", "test")}
    given = {flag: _at(flag, path, root, reading) for flag, path in paths.items() if path}
    splits = dict(given)
    splits.pop("labels", None)
    try:
        if found := _find(source, given, reading):
            return _from_files(*found, splits, reading)
    except DoubtError:
        with suppress(InputError):  # the images may be only a few illustrations beside arrays
            data = _from_arrays(source, splits, reading)
            if len(data.train) > len(files_at(source)) > 0:
                return data
        raise
    return _from_arrays(source, splits, reading)


def _from_arrays(source: File | Folder, splits: Given, reading: LoadContext) -> Dataset:
    parts, classes = formats.read(source, reading)
    for split, place in splits.items():
        other = formats.read(place, reading)[0]
        parts[split] = other.get(split) or other["train"]
    uses = _uses(parts, reading.options)
    parts = {uses[split]: parts[split] for split in uses if split in parts}
    with prefixed(f"{source}: "):
        return from_parts(parts, classes, reading.options.task or "classes", reading)


def _at(flag: str, given: PathLike, root: Path, reading: LoadContext) -> File | Folder:
    """What is at a path that the user gave. Within the data, it is spelled as the data's are."""
    path = expanded(given)
    inside = relative(path, root)
    if found := look(path if inside.startswith("..") else root / inside, reading):
        return found
    raise InputError(f"--{flag}: there is no file or folder {given}")


def _find(
    source: File | Folder, given: Given, reading: LoadContext
) -> tuple[Folder, Candidate] | None:
    """The labelled image files of a folder or a table; None if it holds data in another form."""
    if isinstance(source, Folder):
        if "labels" in given or (
            source.all_images and not any(map(formats.is_binary, source.files))
        ):
            return source, find(source, given, reading)
    elif is_table(source) and formats.pixeltable.count_pixels(source) <= 60:  # more are no tags
        with suppress(IrrelevantTableError):
            top = folder_of(source, reading)
            told = replace(reading, options=replace(reading.options, labels=str(source)))
            return top, find(top, {"labels": source} | given, told)
    return None


def _from_files(top: Folder, found: Candidate, given: Given, reading: LoadContext) -> Dataset:
    """Add the splits that the user gave, name what cannot be used, and decode the rest."""
    from pycnn.datasets.decoding import decode

    task = TASKS[str(found.options.task)]
    skipped = reading.skipped
    skipped |= found.skipped
    rows = {row.file: row for row in found.rows}
    for split, place in given.items():
        rows = {file: row for file, row in rows.items() if row.split != split}
        rows |= {row.file: row._replace(split=split) for row in _rows_at(place, found, reading)}
    for value in reading.options.ignore if task.name != "masks" else ():
        ignored = [str(row.file) for row in rows.values() if value in row.label]
        if not (ignored or reading.classes):
            raise InputError(f"--ignore {value}: no image has that label")
        skipped |= dict.fromkeys(ignored, f"labelled {value}, which is ignored")
    if not found.is_by_name:
        reading.notes.append(f"labels are read from {found.options.labels}")
    _name_unused(top, {file for row in rows.values() for file in (row.file, row.mask)}, reading)

    # A split whose images are all ignored is no split. Without training images, `decode` says why.
    kept = [row for row in rows.values() if row.split == "train" or str(row.file) not in skipped]
    uses = _uses({row.split for row in kept}, reading.options)
    kept = [row._replace(split=uses[row.split]) for row in kept]
    known = {row.label for row in kept if row.split != "val"}
    for row in kept:
        if not task.fits(row.label, found.columns):
            skipped[str(row.file)] = (
                f"labelled {' and '.join(row.label) or 'nothing'} in {row.line}"
            )
        elif task.name == "classes" and row.label not in known:
            skipped[str(row.file)] = "of a class that only the validation split has"
    return decode(top, replace(found, rows=kept), reading)


def _rows_at(place: File | Folder, found: Candidate, reading: LoadContext) -> list[Row]:
    """The rows of a folder or a table that the user gave as a split."""
    files = set(files_at(place))
    rows = [row for row in found.rows if row.file in files or row.line.startswith(f"{place},")]
    if rows:
        return rows
    options = replace(found.options, labels=None, val=None, test=None, group="none")
    try:
        other = _find(place, {}, replace(reading, classes=found.counts, options=options))
    except DoubtError as error:
        raise InputError(f"{error.cause}; it needs labels like {found.options.labels}'s") from error
    if not other:
        raise InputError(f"{place} names no image files, as {found.options.labels} does")
    reading.skipped |= other[1].skipped
    return other[1].rows


def _uses(splits: Collection[str], options: LoadOptions) -> dict[str, str]:
    """What each split is used for. For want of a test split, the source's own val split is one."""
    val = "val" if "test" in splits or options.val else "test"
    uses = {"train": "train", "val": val, "test": "test"}
    return uses if "train" in splits else dict.fromkeys(splits, "train")


def _name_unused(folder: Folder, used: set[File | None], reading: LoadContext) -> None:
    if used.isdisjoint(folder.all_images):
        reading.notes.append(f"{folder} is not used")
        return
    for file in folder.images:
        if file not in used:
            reading.skipped.setdefault(str(file), "without a label, or in no list of splits")
    for inner in folder.folders:
        if inner.all_images or not inner.folders:  # one without images may have been a class
            _name_unused(inner, used, reading)
