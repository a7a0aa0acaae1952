"""From a path to a Dataset.

`read_path` lists the files there. `finding.find` chooses the labels and splits of image files,
and `decode` reads their pixels. Any other data is arrays, which have readers of their own.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pycnn.datasets import arrayfiles, catalog
from pycnn.datasets.arrays import from_parts
from pycnn.datasets.context import DoubtError, LoadContext
from pycnn.datasets.dataset import Dataset
from pycnn.datasets.finding import find
from pycnn.datasets.finding.labelling import Labelling, Row
from pycnn.datasets.listing import (
    Folder,
    Given,
    Place,
    expanded,
    folder_of,
    images_at,
    look,
    relative,
)
from pycnn.datasets.table import IrrelevantTableError, is_table
from pycnn.support import InputError, prefixed
from pycnn.tasks import TASKS


def read_path(path: Path, context: LoadContext) -> Dataset:
    """The data in a file or a folder."""
    source = look(path, context)
    if not source:
        raise InputError(
            f"no file, folder or data set is called '{path}'; "
            f"the data sets are {', '.join(catalog.NAMES)}"
        )
    given = _given(path if isinstance(source, Folder) else path.parent, context)
    splits = {flag: given[flag] for flag in given if flag != "labels"}
    try:
        found = _find_images(source, given, context)
    except DoubtError:
        with suppress(InputError):  # the images may be only a few illustrations beside arrays
            data = _from_arrays(source, splits, context)
            if len(data.train) > len(images_at(source)) > 0:
                return data
        raise
    return _from_images(*found, splits, context) if found else _from_arrays(source, splits, context)


def _given(root: Path, context: LoadContext) -> Given:
    """What --labels, --val and --test name. A path within the data is spelled as the data's are."""
    given = {}
    for flag, path in vars(context.options).items():
        if path and flag in ("labels", "val", "test"):
            inside = relative(expanded(path), root)
            place = look(expanded(path) if inside.startswith("..") else root / inside, context)
            if not place:
                raise InputError(f"--{flag}: there is no file or folder {path}")
            given[flag] = place
    return given


def _find_images(
    source: Place, given: Given, context: LoadContext
) -> tuple[Folder, Labelling] | None:
    """The folder of the image files, and their labels; None if the data has another form."""
    if isinstance(source, Folder):
        has_images = source.all_images and not any(map(arrayfiles.is_binary, source.files))
        if has_images or "labels" in given:
            return source, find(source, given, context)
    elif is_table(source) and arrayfiles.count_pixels(source) <= 60:  # more are no tags
        with suppress(IrrelevantTableError):
            top = folder_of(source, context)
            options = replace(context.options, labels=str(source))
            return top, find(top, {"labels": source} | given, replace(context, options=options))
    return None


def _from_images(top: Folder, labelling: Labelling, splits: Given, context: LoadContext) -> Dataset:
    """Add the splits that the user gave, name what is left out, and decode the rest.

    For plain class folders, only the last line has anything to do.
    """
    from pycnn.datasets.imageset import decode

    skipped = context.skipped
    skipped |= labelling.skipped
    by_file = {row.file: row for row in labelling.rows}
    for split, place in splits.items():  # each replaces the split that was found
        by_file = {file: row for file, row in by_file.items() if row.split != split}
        for row in _rows_at(place, labelling, context):
            by_file[row.file] = row._replace(split=split)
    rows = [*by_file.values()]

    for value in context.options.ignore if labelling.task != "masks" else ():
        ignored = [str(row.file) for row in rows if value in row.label]
        if not (ignored or context.net_classes):
            raise InputError(f"--ignore {value}: no image has that label")
        skipped |= dict.fromkeys(ignored, f"labelled {value}, which is ignored")
    if not labelling.is_by_name:
        context.notes.append(f"labels are read from {labelling.options.labels}")
    _name_unused(top, {*by_file, *(row.mask for row in rows)}, context)

    # A split whose images are all ignored is no split. Without training images, `decode` says why.
    rows = [row for row in rows if row.split == "train" or str(row.file) not in skipped]
    uses = _uses({row.split for row in rows}, context)
    rows = [row._replace(split=uses[row.split]) for row in rows]
    known = {row.label for row in rows if row.split != "val"}
    for file, label, _, _, line in rows:
        if not TASKS[labelling.task].fits(label, labelling.columns):
            skipped[str(file)] = f"labelled {' and '.join(label) or 'nothing'} in {line}"
        elif labelling.task == "classes" and label not in known:
            skipped[str(file)] = "of a class that only the validation split has"
    return decode(top, replace(labelling, rows=rows), context)


def _rows_at(place: Place, labelling: Labelling, context: LoadContext) -> list[Row]:
    """The rows of --val or --test: those that are found already, or else by the rule once more."""
    files = set(images_at(place))
    rows = [row for row in labelling.rows if row.file in files or row.line.startswith(f"{place},")]
    if rows:
        return rows
    options = replace(labelling.options, labels=None, val=None, test=None, group="none")
    try:
        other = _find_images(
            place, {}, replace(context, net_classes=labelling.counts, options=options)
        )
    except DoubtError as error:
        raise InputError(
            f"{error.cause}; it needs labels like {labelling.options.labels}'s"
        ) from error
    if not other:
        raise InputError(f"{place} names no image files, as {labelling.options.labels} does")
    _, own = other
    context.skipped |= own.skipped
    return own.rows


def _name_unused(folder: Folder, used: set[object], context: LoadContext) -> None:
    """Name each folder of which no image is used, and the unused images in the other folders."""
    if used.isdisjoint(folder.all_images):
        context.notes.append(f"{folder} is not used")
        return
    for file in folder.images:
        if file not in used:
            context.skipped.setdefault(str(file), "without a label, or in no list of splits")
    for inner in folder.folders:
        if inner.all_images or not inner.folders:  # one without images may have been a class
            _name_unused(inner, used, context)


def _from_arrays(source: Place, splits: Given, context: LoadContext) -> Dataset:
    parts, classes = arrayfiles.read(source, context)
    for split, place in splits.items():
        other, _ = arrayfiles.read(place, context)
        parts[split] = other.get(split) or other["train"]
    uses = _uses(parts, context)
    parts = {uses[split]: parts[split] for split in uses if split in parts}
    with prefixed(f"{source}: "):
        return from_parts(parts, classes, context.options.task or "classes", context)


def _uses(splits: Collection[str], context: LoadContext) -> dict[str, str]:
    """What each split is used for. For want of a test split, the source's own val split is one."""
    if "train" not in splits:
        return dict.fromkeys(splits, "train")
    val = "val" if "test" in splits or context.options.val else "test"
    return {"train": "train", "val": val, "test": "test"}
