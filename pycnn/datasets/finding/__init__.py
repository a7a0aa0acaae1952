"""The rule that says which images in a folder are the data, and what their labels are.

1. Collect the labellings of four layouts, in this order: masks, tables, folders, file names.
2. Take the first that holds two thirds of the images.
3. Ask the user if there is none, or if its labels are in doubt.

In the usual layout, pets/cat/1.jpg becomes Row(file, label=("cat",), split="train"). That takes
only `by_name._classes_by_folder`. Most of the rest is for other layouts, and for doubts.

docs/data.md states the same rule for users. A split that the data lacks is held out later.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from textwrap import shorten
from typing import Any

from pycnn.datasets.context import Choice, DoubtError, LoadContext
from pycnn.datasets.finding import by_name, by_table
from pycnn.datasets.finding.labelling import Labelling
from pycnn.datasets.listing import Folder, Given, images_at


def find(top: Folder, given: Given, context: LoadContext) -> Labelling:
    """The labelling of the images in `top`, or a DoubtError with the choices."""
    options = context.options
    source = given.get("labels")
    held_out = {*images_at(given.get("val")), *images_at(given.get("test"))}
    outside = [f for f in given.values() if isinstance(f, Folder) and f.path not in top.splits]
    top = replace(top, folders=top.folders + outside)

    # 1. The four layouts. Folders that only wrap the data, as train/ and test/ do, come last.
    candidates = by_name.of_masks(top, source, options)
    masks = {row.mask for each in candidates for row in each.rows if row.mask}
    families, unreadable = by_table.open_tables(top, given, masks, context)
    for family in families[:1] if source else families:
        candidates += by_table.of_columns(family, options, unreadable)
    candidates += by_name.of_folders_and_files(top, str(source), masks, held_out, options)
    if source:
        candidates = [each for each in candidates if each.options.labels == str(source)]
    candidates = sorted((each for each in candidates if _is_usable(each, context)), key=_is_wrapper)

    # 2. Two thirds. Masks do not count as images, and test images only where they get a label.
    images = {file for file in top.all_images if top.split_of(file) != "test"} - masks - held_out
    chosen = next((each for each in candidates if source or each.holds_two_thirds(images)), None)

    # 3. Doubts. A labelling with under a tenth as many images as the chosen one raises none.
    if chosen:
        others = [
            each for each in candidates if each is not chosen and 10 * each.size >= chosen.size
        ]
        doubt = chosen.doubt or _doubt(chosen, others, unreadable, context)
    elif candidates:
        doubt = "no layout holds two thirds of its images"
    else:
        doubt = f"pycnn finds no {options.task or 'classes'} in it that a net can use"
    if doubt or not chosen:
        cause = "\n".join([f"{source or top}: {doubt}", *dict.fromkeys(unreadable)])
        raise DoubtError(cause, str(top), [*dict.fromkeys(_choices(candidates, chosen))])
    context.notes += unreadable

    # Names that group the images just as a table does name its classes: cat and dog, not 0 and 1.
    if not chosen.is_by_name:
        chosen = next((each for each in others if each.can_stand_for(chosen)), chosen)
    chosen = by_table.with_listed_splits(chosen, families)
    chosen.group_ids = by_table.group_ids(str(top), chosen, families, context)
    return chosen


def _is_usable(labelling: Labelling, context: LoadContext) -> bool:
    """Whether it has the task that is given, and two labels or else a class that a net knows."""
    if context.options.task not in (None, labelling.task):
        return False
    if context.net_classes:
        return not labelling.counts or any(map(labelling.counts.get, context.net_classes))
    return len({row.label for row in labelling.rows if row.split == "train" and row.label}) > 1


def _is_wrapper(labelling: Labelling) -> bool:
    """Whether its folders only hold the data, as train/ and test/ or data/ and figures/ do."""
    if labelling.layout != "folders" or labelling.is_plausible:
        return False
    return bool(labelling.suspects) or 10 * max(labelling.counts.values()) >= 9 * labelling.size


def _doubt(
    chosen: Labelling, others: list[Labelling], unreadable: list[str], context: LoadContext
) -> str:
    """The first reason to ask, if there is one."""
    options = context.options
    if chosen.task in ("numbers", "tags") and not options.task:
        return f"its labels look like {chosen.task}, not classes"
    rivals = [each for each in others if each.disputes(chosen)]
    for rival in rivals:
        if not (rival.is_by_name and chosen.is_by_name):
            return f"{chosen.options.labels} and {rival.options.labels} give different labels"

    if options.task == "classes" or options.labels or options.column or context.net_classes:
        return ""  # each of these is a yes to the remaining doubts
    if chosen.is_by_name and unreadable:
        return "its labels may be in a file that pycnn cannot read"
    if 3 * sum(rival.size for rival in rivals) >= chosen.size:
        return "its names give classes in several ways"
    for other in others:
        if other.could_be_split_of(chosen):
            return f"{other.options.labels} has the same classes, as a test split would"
    if chosen.is_sparse:
        return "most classes would have only one or two images; --task classes accepts that"
    if chosen.unsound:
        return f"these may be no classes: {', '.join(chosen.unsound[:6])}"
    return ""


def _choices(candidates: list[Labelling], chosen: Labelling | None) -> Iterator[Choice]:
    """What to offer: up to twelve labellings, and none under a hundredth of the first."""
    worthy = [
        each for each in candidates if each.is_plausible or (each is chosen and not each.is_sparse)
    ]

    def rank(each: Labelling) -> tuple[bool, int]:
        """The largest come first, but names that another labelling disputes come last."""
        return each.is_by_name and any(other.disputes(each) for other in worthy), -each.size

    ranked = sorted(worthy, key=rank)
    for each in [each for each in ranked if 100 * each.size >= ranked[0].size][:12]:
        # The first is also offered with one or two others as its test and validation splits.
        paths = [other.options.labels for other in ranked if other.could_be_split_of(each)]
        if paths and each is ranked[0]:
            for order in permutations(paths[:2]):
                yield _choice(each, **dict(zip(("test", "val"), order, strict=False)))
        # One with unsound classes is also offered without them.
        if each.unsound and each.is_plausible:
            yield _choice(each, ignore=(*each.options.ignore, *each.unsound))
        yield _choice(each)


def _choice(labelling: Labelling, **changes: Any) -> Choice:
    """What a labelling holds with these other options, in words, and the options that load it."""
    new = replace(labelling, options=replace(labelling.options, **changes))
    gives = f"{new.size:,} images with {new.task}"
    if new.counts:
        counts = ", ".join(f"{name} {count:,}" for name, count in new.counts.items())
        gives = f"{len(new.counts):,} classes: {counts}"
    return Choice(shorten(gives, 90), new.options)
