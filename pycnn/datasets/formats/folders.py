"""Folders of pictures: which are the parts, and which the classes.

Go down through the folders that only wrap the data. Folders whose names differ just by the words
train and test (or val) are the parts. In each part the folders are the classes, whatever lies
inside them; without folders, the files' names are. A test part must share a class with the
training part. Whatever is left over is named in a note.
"""

import filecmp
from collections.abc import Collection, Iterator
from pathlib import Path

from pycnn.datasets import names
from pycnn.datasets.tree import Folder
from pycnn.support.errors import InputError

Labelled = dict[Path, str]  # each picture's class


def find_parts(folder: Folder, known: Collection[str]) -> tuple[list[Labelled], list[str]]:
    """The training part and perhaps a test part, and notes. `known` names are surely classes."""
    while not (parts := _parts(folder)) and (inner := _wrapped(folder, known)):
        folder = inner
    train, *tests = parts or [folder]
    train = _unwrapped(train, known)
    found, notes = [_labelled(train)], list(_doubts(train))
    classes = set(found[0].values())
    for test in tests:
        labelled = _labelled(_unwrapped(test, classes))
        if not classes.isdisjoint(labelled.values()):
            return [*found, labelled], notes
        notes.append(f"{test.path} shares no class with the training part, so it is unlabelled")
    return found, notes


def require_classes(folder: Folder, found: list[Labelled]) -> None:
    """Refuse pictures without classes, and parts that would pass for classes."""
    classes = sorted(set(found[0].values()))
    parts = {names.part_in(name) for name in classes}
    subjects = {tuple(names.subject_of(name)) for name in classes}
    if len(parts) > 1 and None not in parts and len(subjects) == len(found) == 1:
        cause = f"{', '.join(classes)} look like parts, not classes"
    elif not classes:
        cause = "its pictures have no classes"
    else:
        return
    raise InputError(
        f"{folder.path}: {cause}. Put the pictures of each class in a folder of its own, such as "
        "train/cats/ and train/dogs/, or add a CSV file with the columns filename and label"
    )


def _parts(folder: Folder) -> list[Folder]:
    """The training folder, and then the folders that could be its test part, the best first."""

    def rank(inner: Folder) -> tuple[bool, bool, int]:
        name, words = inner.path.name.lower(), list(names.PARTS)
        word = name if name in words else str(names.part_in(inner.path.name))
        return name not in words, not inner.folders, words.index(word)

    named = sorted((f for f in folder.folders if names.part_in(f.path.name)), key=rank)
    for train in (f for f in named if names.part_in(f.path.name) == "train" and f.all_pictures):
        tests = [
            test
            for test in named
            if names.part_in(test.path.name) != "train"
            and names.subject_of(test.path.name) == names.subject_of(train.path.name)
        ]
        alone = all(f in named or names.is_generic(f.path.name) for f in folder.picture_folders)
        if tests and (alone or _has_classes(train)):  # beside bus/, train/ may be a class
            return [train, *tests]
    return []


def _wrapped(folder: Folder, known: Collection[str]) -> Folder | None:
    """The one folder in this one that holds the data, if the rest is not data."""
    inside = _without_copies(folder)
    if len(inside) > 1:
        inside = [inner for inner in inside if _outweighs(inner, inside)]
    if len(inside) != 1:
        return None
    inner = inside[0]
    is_class = [names.composed(f.path.name) in known for f in (inner, *inner.folders)]
    if is_class[0] and not any(is_class[1:]):
        return None
    return inner if not inner.pictures or len(set(_labelled(inner).values())) > 1 else None


def _outweighs(folder: Folder, all_here: list[Folder]) -> bool:
    """Whether this holds the classes and the rest is an aside, as Examples/ is beside Dataset/."""
    name, rest = folder.path.name, [other for other in all_here if other is not folder]
    if folder.pictures or not _has_classes(folder):
        return False
    is_most = len(folder.all_pictures) >= 2 * sum(len(other.all_pictures) for other in rest)
    if all(names.is_generic(other.path.name) for other in rest):
        return is_most or names.part_in(name) == "train" or "dataset" in name.lower()
    return is_most and names.is_generic(name)


def _unwrapped(folder: Folder, known: Collection[str]) -> Folder:
    while inner := _wrapped(folder, known):
        folder = inner
    return folder


def _has_classes(folder: Folder) -> bool:
    while len(folder.picture_folders) == 1 and not folder.pictures:
        folder = folder.picture_folders[0]
    return len(set(_labelled(folder).values())) > 1


def _labelled(folder: Folder) -> Labelled:
    if not (classes := _without_copies(folder)):
        return names.classes_in_names(folder.pictures)
    return {path: names.composed(c.path.name) for c in classes for path in c.all_pictures}


def _without_copies(folder: Folder) -> list[Folder]:
    """The folders with pictures, but for those that repeat the classes or a folder beside them."""
    flat = {inner.path.name for inner in folder.picture_folders if inner.pictures}
    kept: list[Folder] = []
    for inner in folder.picture_folders:
        within = {f.path.name for f in inner.walk() if f.pictures}
        nested = not inner.pictures and len(within) > 1
        if not (nested and (within <= flat or any(_same(inner, other) for other in kept))):
            kept.append(inner)
    return kept


def _same(one: Folder, other: Folder) -> bool:
    return len(one.all_pictures) == len(other.all_pictures) and all(
        a.parts[-2:] == b.parts[-2:] and filecmp.cmp(a, b, shallow=False)
        for a, b in zip(one.all_pictures, other.all_pictures, strict=True)
    )


def _doubts(folder: Folder) -> Iterator[str]:
    """Where the classes that were found might not be those that were meant."""
    if classes := _without_copies(folder):
        for inner in folder.folders:
            if not inner.all_pictures:
                yield f"{inner.path} holds no pictures, so it is not a class"
        if deep := [c for c in classes if not c.pictures and _has_classes(c)]:
            yield (
                f"the class {deep[0].path.name!r} holds only folders, such as "
                f"{deep[0].picture_folders[0].path.name!r}; if those are the classes, "
                f"name {deep[0].path} as the data"
            )
        return
    members: dict[str, list[Path]] = {}
    for path, label in _labelled(folder).items():
        members.setdefault(label, []).append(path)
    for label, paths in members.items():
        if len(longer := names.longer_names(paths)) > 1:
            yield (
                f"a class ends at a name's first _, so {', '.join(longer[:5])} are all {label!r}; "
                "to keep them apart, give each a folder, or write - for _ within their names"
            )
