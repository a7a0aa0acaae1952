"""What says that images are related: a column such as a patient's id, or a folder for each clip."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from pycnn.datasets import names
from pycnn.datasets.finding.candidate import Candidate
from pycnn.datasets.imagetable import Family
from pycnn.datasets.reading import Choice, DoubtError, LoadContext
from pycnn.datasets.table import GAPS
from pycnn.datasets.tree import File

# Such as lesion_id, PatientNo and subjects; but not patient_age.
ID_HEADER = re.compile(r"\bid\b|^(patient|subject)s? ?(u?id|no|nr|num|number|name|code|ref|key)?$")
NO_ID = {"", "unknown", *GAPS}

Column = dict[File, str]  # each image's cell


def group_ids(top: str, chosen: Candidate, families: list[Family], reading: LoadContext) -> Column:
    """A text that related training images share. Only those are cut, so only they need one."""
    given = reading.options.group
    if given == "none" or reading.split == "random":
        return {}
    training = {row.file for row in chosen.rows if row.split == "train"}
    held_out = chosen.labels.keys() - training
    columns = _columns(families, given)
    found = _groupings(columns, training, chosen, given)

    ids: Column = {}
    for name in sorted(found, key=lambda name: -_count(found[name])):  # the coarsest wins
        if not _nests_in(ids, found[name]):
            choices = [
                Choice(f"grouped by {each}", replace(reading.options, group=each))
                for each in [*found, "none"]
            ]
            raise DoubtError(f"{top}: {' and '.join(found)} group it differently", top, choices)
        ids |= {file: f"{name} {cell}" for file, cell in found[name].items()}
        reading.notes.append(f"the splits that pycnn cuts keep each {name} together; see --group")
        shared = {*found[name].values()} & {*map(columns[name].get, held_out)}
        if shared:
            reading.notes.append(
                f"{len(shared):,} values of {name} are on both sides of the source's own splits, "
                "which may flatter the score"
            )
    return ids


def _groupings(
    columns: dict[str, Column], training: set[File], chosen: Candidate, given: str | None
) -> dict[str, Column]:
    """The columns that put the training images into groups; or else, perhaps, their folders."""
    found = {}
    for name, column in columns.items():
        own = {file: cell for file, cell in column.items() if file in training}
        if given or (name not in chosen.columns and _holds_groups(own, chosen)):
            found[name] = own
    if found:
        # Two groups cannot fill three splits, so such a column counts only for want of another.
        return {name: column for name, column in found.items() if _count(column) > 2} or found

    folders = {file: file.folder for file in training}
    has_inner_folders = chosen.layout == "folders" and _count(folders) >= 5 * len(chosen.counts) > 0
    is_by_folder = given == "folder" if given else has_inner_folders
    return {"folder": folders} if is_by_folder else {}


def _columns(families: list[Family], given: str | None) -> dict[str, Column]:
    """The column of that name, or else those that are called ids. 007, 7 and 7.0 are one id."""
    columns = defaultdict[str, Column](dict)
    for table in (table for family in families for table in family.values()):
        for i, name in enumerate(table.header):
            words = " ".join(names.words(name))
            is_wanted = name.lower() == given.lower() if given else ID_HEADER.search(words)
            if is_wanted:
                for (file, _), cell in zip(table.images, table.cells(i), strict=True):
                    if file and cell.lower() not in NO_ID:
                        columns[name][file] = re.sub(r"^0+\B|\.0$", "", cell.lower())
    return columns


def _holds_groups(column: Column, chosen: Candidate) -> bool:
    """Whether its cells repeat, have no decimals, and say more than the class, unlike class_id."""
    has_decimals = any(re.fullmatch(r"-?\d*[.,]\d+", cell) for cell in column.values())
    restates_label = chosen.options.task in ("classes", "tags") and _nests_in(chosen.labels, column)
    return 1 < _count(column) < len(column) and not has_decimals and not restates_label


def _nests_in(fine: Mapping[File, object], coarse: Column) -> bool:
    """Whether images that agree in the first always agree in the second, as lesions in patients."""
    pairs = {(fine[file], coarse[file]) for file in fine.keys() & coarse.keys()}
    return len(dict(pairs)) == len(pairs)


def _count(column: Column) -> int:
    return len(set(column.values()))
