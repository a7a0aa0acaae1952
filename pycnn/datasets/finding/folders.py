"""Classes in names: sibling folders of images, and files such as cat_12.jpg."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from pycnn.datasets import names
from pycnn.datasets.finding.candidate import Candidate
from pycnn.datasets.imagetable import Row
from pycnn.datasets.reading import LoadOptions
from pycnn.datasets.tree import File, Folder
from pycnn.support import InputError

PATTERNS = (
    r"(.+)-!-\d+",  # cat-!-12, from Teachable Machine
    r"(\D+?)[-_]?\d+_\w+\.rf\..*",  # cat-12_jpg.rf.8c20, from Roboflow
    r"([^_]+)_.*",  # cat_anything
    r"(\D*?[^\W\d_])[ .(-]*\d+\)?",  # cat12, cat.12 or cat (12)
    r"(\D+\.\d+)\.\d+",  # User.1.12, from OpenCV's tutorials
)
WORDS = ("words",)  # the --column for classes of several words, as in great_dane_12


def candidates(
    top: Folder,
    source: str,
    masks: set[File],
    held_out: set[File],
    options: LoadOptions,
) -> Iterator[Candidate]:
    """One for each folder whose subfolders or files are named by class, the outermost first.

    The images `held_out` are those that the user gave as another split.
    """
    drafts = []
    for layout, column in (("folders", ()), ("file names", ()), ("file names", WORDS)):
        for folder in top.walk() if options.column in ((), column) else ():
            named = (
                _by_folder(folder, masks)
                if layout == "folders"
                else _by_file_name(folder, masks, column)
            )
            rows = [
                Row(file, (name,), top.split_of(file))
                for file, name in named
                if file not in held_out
            ]
            own = replace(options, labels=str(folder), column=column)
            # It needs rows. For WORDS it needs a class of several words, or it would be a repeat.
            if any("_" in row.label[0] or not column for row in rows):
                drafts.append((folder, top.splits[folder.path], Candidate(layout, rows, own)))

    val_and_test = [(split, draft) for _, split, draft in drafts if split.name != "train"]
    for folder, split, draft in drafts:
        if split.name != "train" and str(folder) != source:
            continue
        # seg_test/ goes with seg_train/, and adds its folder with most images of these classes.
        for name in ("val", "test"):
            wanted = (name, split.family)
            same = [other for its_split, other in val_and_test if its_split == wanted != split]
            best = max(same, key=draft.count_shared, default=None)
            if best and draft.count_shared(best):
                draft.rows += best.rows
        for (
            inner
        ) in folder.folders:  # a split is a doubtful class, and so is cat/ with a dog/ in it
            inside = {each.name for each in inner.walk()} - {inner.name}
            if top.splits[inner.path] != split or inside & draft.counts.keys():
                draft.suspects += (inner.name,)
        with suppress(InputError):  # the task is numbers or masks, and these names are none
            yield from draft.for_each_task()


def _by_folder(parent: Folder, masks: set[File]) -> Iterator[tuple[File, str]]:
    """Each subfolder is a class, whatever lies inside it. The masks of its images are left out."""
    for folder in parent.folders:
        name = names.composed(folder.name)
        for file in [file for file in folder.all_images if file not in masks] or folder.all_images:
            yield file, name


def _by_file_name(folder: Folder, masks: set[File], column: object) -> list[tuple[File, str]]:
    """The class is the start of a name, by the first pattern that half of the names have."""
    stems = {file: names.composed(file.stem) for file in folder.images if file not in masks}
    for pattern in map(re.compile, [r"(\D+)_\d+"] if column else PATTERNS):
        found = [(f, match[1]) for f, stem in stems.items() if (match := pattern.fullmatch(stem))]
        if 2 * len(found) >= len(stems):
            return found
    return []
