"""Labels and splits in tables: which tables go together, and which columns are the label."""

from collections.abc import Iterator
from dataclasses import replace

from pycnn.datasets.finding.candidate import Candidate
from pycnn.datasets.imagetable import Family, ImageTable, splits_in
from pycnn.datasets.reading import LoadOptions
from pycnn.support import reported


def candidates(
    families: list[Family], options: LoadOptions, errors: list[str]
) -> Iterator[Candidate]:
    """One for each column of a table, or set of columns, that could be the label."""
    for family in families:
        table = family["train"]
        choices = []
        with reported(errors.append):
            choices = _label_columns(table, options)
        for indexes, task in choices:
            columns = tuple(table.header[i] for i in indexes)
            own = replace(options, labels=str(table.file), task=task)
            draft = Candidate("table", [], own, columns=columns)
            if choices[1:]:
                draft.doubt = f"{table.file} has several columns that could be the label"
            with reported(errors.append):
                for each in _with_rows(draft, family).for_each_task():
                    # Its command needs --column, unless --task tags finds these columns by itself.
                    if draft.doubt and not (indexes[1:] and each.options.task == "tags"):
                        each.options = replace(each.options, column=columns)
                    yield each


def _with_rows(draft: Candidate, family: Family) -> Candidate:
    for split, table in family.items():
        rows = [*table.examples(draft.columns, draft.options.task, draft.skipped)]
        if split == "train":
            draft.rows += rows
        elif len({row.label for row in rows}) > 1:  # or else its labels are only placeholders
            draft.rows += [row._replace(split=split) for row in rows]
            draft.options = replace(draft.options, **{split: str(table.file)})  # type: ignore[arg-type]
        draft.extras += table.other_images()
    return draft


def _label_columns(table: ImageTable, options: LoadOptions) -> list[tuple[list[int], str | None]]:
    """The columns that could be the label, each choice with its task if that is known.

    Those of --column; or else one that is called label, class or the like; or else all yes/no
    columns together, all columns of numbers together, and each other column by itself.
    """
    task = options.task
    if options.column:
        return [([*map(table.find, options.column)], task)]
    if table.is_list and task == "numbers":  # whatever its columns are called
        return [([*filter(table.has_numbers, range(1, len(table.header)))], task)]
    columns = [i for i in table.others(table.image_column) if table.header[i] != options.group]
    paths = [*filter(table.has_paths, columns)]
    named = table.named_label
    if task == "masks" or named in paths:
        return [([i], "masks") for i in paths]
    if named is not None and (task != "numbers" or table.has_numbers(named)):
        return [([named], task)]
    yes_or_no = [i for i in columns if task != "numbers" and table.is_yes_or_no(i)]
    choices = [(yes_or_no, task)] if len(yes_or_no) > 1 else []
    if choices and task == "tags":
        return choices
    taken = paths + yes_or_no if choices else paths
    varying = [i for i in columns if i not in taken and len(set(table.cells(i))) > 1]
    numeric = [*filter(table.has_numbers, varying)]
    if len(numeric) > 1 and task in (None, "numbers"):
        choices.append((numeric, "numbers"))
    singles = [([i], task) for i in (numeric if task == "numbers" and numeric else varying)]
    return choices if table.is_list and choices else choices + singles[:8]  # a list is pycnn's own


def with_listed_splits(chosen: Candidate, families: list[Family]) -> Candidate:
    """A candidate with no splits takes those of the tables that list its images most exactly."""
    if any(row.split != "train" for row in chosen.rows):
        return chosen
    lists = [splits_in(family) for family in families]
    # A list counts if it puts these images in two splits or more.
    lists = [splits for splits in lists if len({*map(splits.get, chosen.labels)} - {None}) > 1]
    splits = min(lists, key=lambda splits: len(splits.keys() ^ chosen.labels.keys()), default={})
    rows = [row._replace(split=splits[row.file]) for row in chosen.rows if row.file in splits]
    return replace(chosen, rows=rows) if 3 * len(rows) >= 2 * len(chosen.rows) else chosen
