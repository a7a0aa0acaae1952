"""Telling what a file or folder holds, and handing it to that format's reader."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from pycnn.datasets.dataset import Dataset
from pycnn.datasets.formats import archive, cifar, folders, foreign, idx, listing, npy, npz, table
from pycnn.datasets.formats.folders import Labelled
from pycnn.datasets.reading import Reading
from pycnn.datasets.tree import Folder, scan
from pycnn.support.errors import InputError


def read_path(path: Path, reading: Reading) -> Dataset:
    """The data in a file or a folder."""
    name = path.name.lower()
    if idx.find(path) if path.is_dir() else idx.NAME.fullmatch(name):
        return idx.read(path, reading)
    if path.is_dir() and cifar.find(path):
        return cifar.read(path)
    if path.is_dir():
        return _read_folder(scan(path, reading.skipped), reading)
    if archive.is_archive(path):
        with archive.unpacked(path, reading) as folder:
            return read_path(folder, reading)
    if name.endswith(".npz"):
        return npz.read(path, reading)
    if table.is_table(path) or name.endswith(".txt"):
        if not table.holds_pixels(path):
            beside = scan(path.parent, {})
            if parts := listing.find_parts(beside, [path], reading):
                return _decode(beside, parts, "not listed", reading)
        return table.read([path], reading)
    foreign.refuse([path])
    raise InputError(
        f"{path} is not a data set that pycnn reads; name a folder of pictures, IDX or .npy files, "
        "an archive of one, an .npz or a .csv file"
    )


def _read_folder(folder: Folder, reading: Reading) -> Dataset:
    """Pictures, unless they are only a few illustrations beside data in another form."""
    parts, notes = folders.find_parts(folder, reading.classes)
    plenty = sum(count >= 3 for count in Counter(parts[0].values()).values()) > 1
    if listed := _listed(folder, parts[0] if plenty else {}, reading):
        return _decode(folder, listed, "not listed", reading)
    if not folder.all_pictures or (not plenty and _has_arrays(folder)):
        return _read_arrays(folder, reading)
    reading.notes += notes
    folders.require_classes(folder, parts)
    return _decode(folder, parts, "in no class folder", reading)


def _listed(folder: Folder, sorted_already: Labelled, reading: Reading) -> list[Labelled]:
    """The parts that a table lists, unless each of its labels lies within one class already."""
    tables = [
        path for path in _tables(folder) if folder.all_pictures and not table.holds_pixels(path)
    ]
    trial = Reading()
    try:
        parts = listing.find_parts(folder, tables, trial, only_named=bool(sorted_already))
    except InputError as error:
        if not sorted_already:
            raise
        reading.notes.append(f"a table is not used: {error}")
        return []
    if parts and sorted_already:
        pairs = Counter((label, sorted_already.get(path)) for path, label in parts[0].items())
        home = {label: place for (label, place), _ in reversed(pairs.most_common())}
        agreeing = sum(pairs[label, place] for label, place in home.items() if place)
        if agreeing >= 0.9 * len(parts[0]) and len(set(home.values())) > 1:
            if len(pairs) > len(set(home.values())):
                reading.notes.append("a table here has other labels; to use them, name that file")
            return []
    reading.notes += trial.notes
    reading.skipped |= trial.skipped
    return parts


def _tables(folder: Folder) -> list[Path]:
    """A competition's sample submission has made-up labels."""
    return [p for p in folder.all_files if table.is_table(p) and "submission" not in p.name.lower()]


def _is_binary(path: Path) -> bool:
    return path.is_file() and any(kind.fullmatch(path.name) for kind in (idx.NAME, cifar.BATCH))


def _has_arrays(folder: Folder) -> bool:
    return any(map(table.holds_pixels, _tables(folder))) or any(
        _is_binary(path) or path.suffix.lower() in (".npy", ".npz") for path in folder.all_files
    )


def _read_arrays(folder: Folder, reading: Reading) -> Dataset:
    def nearest(wanted: Callable[[Path], object]) -> list[Path]:
        """The wanted files that lie least deep, which must be in one folder."""
        found = sorted(filter(wanted, folder.all_files), key=lambda path: len(path.parts))
        found = [path for path in found if len(path.parts) == len(found[0].parts)]
        if found and found[0].parent != found[-1].parent:
            raise InputError(f"{found[0].parent} and {found[-1].parent} both hold data; name one")
        return found

    if files := nearest(_is_binary):
        return read_path(files[0].parent, reading)
    tables = _tables(folder)
    if not any(map(table.holds_pixels, tables)):
        if files := nearest(lambda path: path.suffix.lower() == ".npy"):
            return npy.read(files, reading)
        if len(files := nearest(lambda path: path.suffix.lower() == ".npz")) > 1:
            raise InputError(f"{folder.path} holds several .npz files; name the one that you want")
        if files:
            return npz.read(files[0], reading)
        foreign.refuse(folder.all_files)
    if tables:
        chosen = table.choose(folder.path, tables)
        reading.notes += [f"{path} is not used" for path in tables if path not in chosen]
        return table.read(chosen, reading)
    raise InputError(
        f"{folder.path} holds no data that pycnn knows; "
        "put the pictures of each class in a folder of its own, such as cats/ and dogs/"
    )


def _decode(folder: Folder, parts: list[Labelled], why_not: str, reading: Reading) -> Dataset:
    """Read the pictures of the parts, and name those of the folder that are in none."""
    from pycnn.datasets.decoding import decode

    used, unseen = set[Path]().union(*parts), [folder]
    for inner in unseen:
        if used.isdisjoint(inner.all_pictures):
            reading.notes.append(f"{inner.path} is not used")
        else:
            reading.skipped |= {str(path): why_not for path in inner.pictures if path not in used}
            unseen += inner.picture_folders
    return decode(folder.path, parts, reading)
