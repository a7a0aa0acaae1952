"""The column that says which images are related, such as a patient's id."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from pycnn.datasets import names
from pycnn.datasets.finding.candidate import Candidate
from pycnn.datasets.imagetable import Family
from pycnn.datasets.reading import Choice, DoubtError, Reading
from pycnn.datasets.tree import File

ID_WORDS = {"id", "patient", "subject"}

Column = dict[File, str]  # each image's cell


def group_ids(top: str, chosen: Candidate, families: list[Family], reading: Reading) -> Column:
    """The cells of the column that --group names, or else of the coarsest column of ids."""
    given = reading.options.group
    if given == "none" or reading.split == "random":
        return {}
    columns = defaultdict[str, Column](dict)
    for table in (table for family in families for table in family.values()):
        for i, name in enumerate(table.header):
            if name.lower() == given.lower() if given else ID_WORDS & {*names.words(name)}:
                cells = zip(table.images, table.labels([i], None), strict=True)
                columns[name] |= {
                    file: cell[0]
                    for (file, _), cell in cells
                    if file in chosen.labels and cell and cell[0]
                }
    found = {
        name: column
        for name, column in columns.items()
        if given or (name not in chosen.columns and _holds_groups(column, chosen))
    }
    if not found:
        return {}
    name = min(found, key=lambda name: len(set(found[name].values())))
    if not all(_nests_in(column, found[name]) for column in found.values()):
        options = {name: replace(reading.options, group=name) for name in [*found, "none"]}
        choices = [Choice(f"grouped by {name}", options[name]) for name in options]
        raise DoubtError(f"{top}: {' and '.join(found)} group its images differently", top, choices)
    reading.group = name
    reading.notes.append(f"images with the same {name} stay in one split; see --group")
    return found[name]


def _holds_groups(column: Column, chosen: Candidate) -> bool:
    """Whether its cells repeat, have no decimals, and say more than the class, unlike class_id."""
    ids = set(column.values())
    has_decimals = any(re.fullmatch(r"-?\d*[.,]\d+", cell) for cell in ids)
    restates_label = chosen.options.task in ("classes", "tags") and _nests_in(chosen.labels, column)
    return 1 < len(ids) < len(column) and not has_decimals and not restates_label


def _nests_in(fine: Mapping[File, object], coarse: Column) -> bool:
    """Whether images that agree in the first always agree in the second, as lesions in patients."""
    pairs = {(fine[file], coarse[file]) for file in fine.keys() & coarse.keys()}
    return len(dict(pairs)) == len(pairs)
