"""Files that hold many images as arrays or rows of numbers, and which of a folder's to read."""

import re
from collections.abc import Iterable

from pycnn.datasets import names
from pycnn.datasets.catalog import CIFAR10
from pycnn.datasets.dataset import Part
from pycnn.datasets.formats import arrays, cifar, foreign, idx, pixeltable
from pycnn.datasets.reading import LoadContext
from pycnn.datasets.table import is_table
from pycnn.datasets.tree import File, Folder, folder_of
from pycnn.support import InputError
from pycnn.tasks import Names

Arrays = tuple[dict[str, Part], Names]  # the parts, with labels as they stand, and any classes


def is_binary(file: File) -> bool:
    """Whether this is a file of IDX or of CIFAR-10."""
    return any(kind.fullmatch(file.name) for kind in (idx.NAME, cifar.BATCH))


def read(file: File | Folder, reading: LoadContext) -> Arrays:
    """An .npz file, a table, one of a set's IDX files, or a folder."""
    if isinstance(file, Folder):
        return _read_folder(file, reading)
    if idx.NAME.fullmatch(file.name):
        return idx.read(folder_of(file, reading).files, reading, file.name)
    if file.suffix == ".npz":
        return arrays.from_npz(file, reading), None
    if is_table(file, "txt"):
        return pixeltable.read({"train": file}, reading), None
    foreign.refuse([file])
    raise InputError(
        f"{file} is not a data set that pycnn reads; name a folder of images, IDX or .npy files, "
        "an archive of one, an .npz or a .csv file"
    )


def _read_folder(folder: Folder, reading: LoadContext) -> Arrays:
    """The files of one kind that lie least deep."""
    if files := _nearest(filter(is_binary, folder.all_files)):
        if all(file.suffix == ".bin" for file in files):
            return cifar.read(files), CIFAR10.classes
        return idx.read(files, reading)
    # A competition's sample submission has made-up labels.
    tables = [
        f for f in folder.all_files if is_table(f, "csv") and "submission" not in f.name.lower()
    ]
    if not any(map(pixeltable.count_pixels, tables)):
        if files := _nearest(file for file in folder.all_files if file.suffix == ".npy"):
            return arrays.from_npy(files, reading), None
        for file in _nearest((f for f in folder.all_files if f.suffix == ".npz"), only_one=True):
            return read(file, reading)
        foreign.refuse(folder.all_files)
    if not tables:
        raise InputError(
            f"{folder} holds no data that pycnn knows; "
            "put the images of each class in a folder of its own, such as cats/ and dogs/"
        )

    def split_of(table: File) -> str | None:
        glued = re.search("train|test", table.name.lower())  # as in mnisttrain.csv
        return names.split_in(str(table).removeprefix(folder.path)) or (glued and glued[0])

    found = {
        split: [t for t in tables if split_of(t) == split] for split in ("train", "test", "val")
    }
    if not found["train"]:
        found = {"train": tables}
    chosen = {split: _nearest(some, only_one=True)[0] for split, some in found.items() if some}
    reading.notes += [f"{file} is not used" for file in tables if file not in chosen.values()]
    return pixeltable.read(chosen, reading), None


def _nearest(files: Iterable[File], *, only_one: bool = False) -> list[File]:
    """Those that lie least deep, which must be in one folder."""
    found = sorted(files, key=lambda file: file.folder.count("/"))
    found = [file for file in found if file.folder.count("/") == found[0].folder.count("/")]
    for other in found[1:]:
        if only_one or other.folder != found[0].folder:
            raise InputError(f"{found[0]} and {other} both hold data; name the one that you want")
    return found
