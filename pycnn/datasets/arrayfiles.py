"""Files that hold many images each: IDX, CIFAR-10's batches, .npz, .npy, and tables of pixels.

`read` chooses the format. Each format's reader returns a `Part` for each split, whose images are
bytes and whose labels are as the file has them. `arrays.from_parts` makes a data set of those.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from operator import itemgetter
from os.path import commonprefix, getsize
from string import digits

import numpy as np

from pycnn.datasets import catalog
from pycnn.datasets.arrays import as_bytes, square_shape
from pycnn.datasets.context import MAX_PIXELS, PIXEL_LIMIT, LoadContext, require_modest
from pycnn.datasets.dataset import Part
from pycnn.datasets.keywords import SPLITS, composed, is_image, split_in
from pycnn.datasets.listing import AnyFile, File, Folder, folder_of
from pycnn.datasets.table import INDEX_NAMES, Table, is_table, is_text
from pycnn.support import (
    Array,
    InputError,
    map_npy,
    natural_order,
    number,
    open_maybe_gzipped,
    prefixed,
    read_npz,
)
from pycnn.tasks import TASKS, Names

Splits = dict[str, Part]

# The groups are the name of the set, the split, and what the file holds.
IDX_NAME = re.compile(
    r"(?i)(.*?)(train|t10k|test)[-_.](images|labels)[-_.]idx\d[-_.](?:ubyte|int)(?:\.gz)?$"
)
CIFAR_NAME = re.compile(r"(data_batch_\d+|test_batch)\.bin$")
CIFAR_RECORD = 1 + 3 * 32 * 32  # bytes
ARRAY_NAMES = {"x": "x|images?|imgs?|data", "y": "y|labels?|targets?"}

# Data that pycnn knows by the names of its files but does not read, and what to do about it.
CONVERT = "save its arrays with numpy.savez, as x_train and y_train"
UNSAFE = "pycnn never opens pickles, as they can run code"
FOREIGN = {
    r"data_batch_\d|test_batch|batches\.meta": (
        f"CIFAR-10's Python version. {UNSAFE}; use the name cifar10, or the binary version"
    ),
    r"meta|(train|test)\.bin|fine_label_names\.txt|cifar-100.*": (
        f"CIFAR-100, which pycnn does not read; get a copy as folders of images, or {CONVERT}"
    ),
    r".*idx2-int(\.gz|\.xz)?": (
        f"QMNIST, whose labels have eight columns; use the name mnist, or {CONVERT}"
    ),
    r".*\.mat": f"a MATLAB file; read it with scipy.io.loadmat, and {CONVERT}",
    r".*\.(p|pkl|pickle|pt|pth)(\.gz)?": f"a pickle. {UNSAFE}; if you trust it, {CONVERT}",
    r".*\.(h5|hdf5|parquet|tfrecords?)": f"in a format that pycnn does not read; {CONVERT}",
    r".*\.(xlsx?|ods)": "a spreadsheet; save it as 'CSV UTF-8'",
    r".*\.(7z|rar|bz2|xz|zip|tar|tgz|tar\.gz)": "an archive; unpack it and name the folder",
}


# Choosing the format.


def read(source: File | Folder, context: LoadContext) -> tuple[Splits, Names]:
    """The splits in a file or a folder, and the names of the classes if the format has any."""
    if isinstance(source, Folder):
        binaries = _least_deep(filter(is_binary, source.all_files))
        if not binaries:
            return _read_folder(source, context), None
        if all(file.suffix == ".bin" for file in binaries):
            return _read_cifar(binaries), catalog.CIFAR10.classes
        return _read_idx(binaries, context)
    if IDX_NAME.match(source.name):
        beside = folder_of(source, context).files
        return _read_idx([f for f in beside if _idx_set(f) == _idx_set(source)], context)
    if source.suffix == ".npz":
        return _read_npz(source, context), None
    if is_table(source, "txt"):
        return _read_tables({"train": source}, context), None
    _refuse_foreign([source])
    raise InputError(
        f"{source} is not a data set that pycnn reads; name a folder of images, IDX or .npy "
        "files, an archive of one, an .npz or a .csv file"
    )


def is_binary(file: File) -> bool:
    """Whether this is a file of IDX or of CIFAR-10."""
    return bool(IDX_NAME.match(file.name) or CIFAR_NAME.match(file.name))


def _read_folder(folder: Folder, context: LoadContext) -> Splits:
    """Its tables of pixels; or else its .npy files; or else its .npz file."""
    files = folder.all_files
    # A competition's sample submission has made-up labels.
    tables = [f for f in files if is_table(f, "csv") and "submission" not in f.name.lower()]
    if not any(map(count_pixels, tables)):
        npy_files = _least_deep(file for file in files if file.suffix == ".npy")
        if npy_files:
            return _read_npy(npy_files, context)
        npz_files = _least_deep((file for file in files if file.suffix == ".npz"), only_one=True)
        if npz_files:
            return _read_npz(npz_files[0], context)
        _refuse_foreign(files)
    if not tables:
        raise InputError(
            f"{folder} holds no data that pycnn knows; "
            "put the images of each class in a folder of its own, such as cats/ and dogs/"
        )

    by_split = defaultdict(list)
    for table in tables:
        split = split_in(str(table).removeprefix(folder.path))
        glued = re.search("train|test", table.name.lower())  # as in mnisttrain.csv
        if glued and not split:
            split = glued[0]
        by_split[split].append(table)
    if "train" not in by_split:  # then any one table will do
        by_split.clear()
        by_split["train"] = tables
    chosen = {
        split: _least_deep(by_split[split], only_one=True)[0]
        for split in ("train", "test", "val")
        if split in by_split
    }
    context.notes += [f"{table} is not used" for table in tables if table not in chosen.values()]
    return _read_tables(chosen, context)


def _least_deep(files: Iterable[File], only_one: bool = False) -> list[File]:
    """The files that lie least deep, which must be in one folder."""
    depths = {file: file.folder.count("/") for file in files}
    least = min(depths.values(), default=0)
    found = [file for file in depths if depths[file] == least]
    for other in found[1:]:
        if only_one or other.folder != found[0].folder:
            raise InputError(f"{found[0]} and {other} both hold data; name the one that you want")
    return found


def _refuse_foreign(files: list[File]) -> None:
    """Say what one of these files is, if it is of a kind in `FOREIGN`."""
    for pattern, advice in FOREIGN.items():
        for file in files:
            if re.fullmatch(pattern, file.name.lower()):
                raise InputError(f"{file} is {advice}")


# IDX, the format of MNIST: two zero bytes, a type, the number of axes, their lengths, the data.


def _read_idx(files: list[File], context: LoadContext) -> tuple[Splits, Names]:
    """The files of one set: images and labels, for training and for testing."""
    name, *others = {_idx_set(file) for file in files if file.suffix != ".bin"}
    if others:
        raise InputError(
            f"{files[0].folder} holds several IDX sets; name a file of the one you want"
        )
    named: dict[str, File] = {}  # by "train images" and so on
    for file in files:
        role = IDX_NAME.sub(r"\2 \3", file.name.lower().replace("t10k", "test"))
        named.setdefault(role, file)  # it may be there twice, once gzipped
    images: dict[str, Array] = {}
    labels = []
    for split in ("train", "test"):
        x_file = named.get(f"{split} images")
        y_file = named.get(f"{split} labels")
        if x_file and y_file:
            _refuse_foreign([y_file])  # such as QMNIST's
            x = read_idx_array(x_file, sum(map(np.size, images.values())))
            y = read_idx_array(y_file)
            if x.ndim < 3 or y.shape != (len(x),):
                raise InputError(
                    f"the counts of images and labels differ: {x_file} has shape {x.shape}, "
                    f"{y_file} {y.shape}"
                )
            images[split] = x.swapaxes(1, 2).copy() if name.startswith("emnist") else x
            labels.append(y)
        elif x_file or y_file:
            raise InputError(f"{x_file or y_file} has no {'labels' if x_file else 'images'} file")

    classes = None
    if name.startswith("emnist"):
        context.notes.append("EMNIST stores its images transposed; they are turned upright")
    if name.startswith("emnist-letters"):
        context.notes.append("EMNIST's labels 1 to 26 are read as the letters a to z")
        labels = [y - 1 for y in labels]
        classes = list("abcdefghijklmnopqrstuvwxyz")
    # IDX files have no class names, but Fashion-MNIST is known by its test labels' checksum.
    elif y_file and catalog.FASHION.is_genuine(y_file, "t10k-labels-idx1-ubyte.gz"):
        classes = catalog.FASHION.classes
    return _as_splits(images, labels, context), classes


def _idx_set(file: File) -> str:
    """What stands before the split in its name, such as "emnist-letters-"."""
    return IDX_NAME.sub(r"\1", file.name.lower())


def read_idx_array(path: AnyFile, read_so_far: int = 0) -> Array:
    """One file's array. The bytes `read_so_far` from other files count towards the limit."""
    with open_maybe_gzipped(path) as file:
        start = file.read(4)
        if not re.fullmatch(rb"\0\0\x08[\1-\4]", start):
            raise InputError(f"{path} is not an IDX file of bytes: it starts with {start!r}")
        shape = [int.from_bytes(file.read(4)) for _ in range(start[3])]
        size = math.prod(shape)
        require_modest(path, (size + read_so_far,))
        data = bytearray(file.read(size + 1))
    if not 0 < len(data) == size:
        raise InputError(
            f"{path} is truncated or damaged: its header promises the shape {shape}, "
            f"and {len(data):,} bytes follow"
        )
    return np.frombuffer(data, np.uint8).reshape(shape)


def _as_splits(images: dict[str, Array], labels: list[Array], context: LoadContext) -> Splits:
    """A `Part` for each split, with all of the images on one scale."""
    scaled = as_bytes(list(images.values()), context)
    return dict(zip(images, map(Part, scaled, labels), strict=True))


# CIFAR-10's binary form: each record is a label, then 32 x 32 red, green and blue bytes.


def _read_cifar(files: list[File]) -> Splits:
    require_modest(files[0].folder, (sum(map(getsize, files)),))
    batches = defaultdict(list)
    for file in files:
        data = np.fromfile(file, np.uint8)
        if not data.size or data.size % CIFAR_RECORD or data[::CIFAR_RECORD].max() > 9:
            raise InputError(
                f"{file} is truncated or damaged; "
                f"expected records of {CIFAR_RECORD:,} bytes, each starting with a label 0..9"
            )
        batches["test" if "test" in file.name else "train"].append(data)
    splits = {}
    for split in list(batches):
        records = np.concatenate(batches.pop(split)).reshape(-1, CIFAR_RECORD)
        images = records[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
        splits[split] = Part(images.copy(), records[:, 0].copy())
    return splits


# NumPy's files: arrays with names such as x_train and y_train, or an array for each class.


def _read_npz(file: File, context: LoadContext) -> Splits:
    arrays = read_npz(file, max_bytes=MAX_PIXELS, limit=PIXEL_LIMIT)
    with prefixed(f"{file}: "):
        return _from_named_arrays(arrays, context)


def _read_npy(files: list[File], context: LoadContext) -> Splits:
    """Files such as x_train.npy; or else a file for each class, as Quick, Draw! has."""
    arrays = {composed(file.stem): map_npy(file) for file in files}
    require_modest(files[0].folder, (sum(map(getsize, files)),))
    with prefixed(f"{files[0].folder}: "):
        if any(map(_keras_name, arrays)):
            return _from_named_arrays({name: np.array(x) for name, x in arrays.items()}, context)
        shapes = {x.shape[1:]: name for name, x in arrays.items()}
        if len(shapes) > 1 or () in shapes:
            raise InputError(
                "expected x_train.npy and y_train.npy, or a file for each class with images of "
                f"one shape; found the shapes {shapes}"
            )
        images = as_bytes(list(arrays.values()), context)
    # The classes' names start after the words that all files share, such as numpy_bitmap_.
    start = commonprefix(list(arrays)).rfind("_") + 1  # noqa: RUF071 (these are no paths)
    labels = np.repeat([name[start:] for name in arrays], list(map(len, images)))
    return {"train": Part(np.concatenate(images), labels)}


def _keras_name(name: str) -> str | None:
    """x_train for train_images or trainX, and so on; None for any other array."""
    for role, words in ARRAY_NAMES.items():
        for word, split in SPLITS.items():
            if re.fullmatch(f"(?i)({words})[_-]?{word}|{word}[_-]?({words})", name):
                return f"{role}_{split}"
    return None


def _from_named_arrays(arrays: dict[str, Array], context: LoadContext) -> Splits:
    """The splits that have both images and labels. "train" must, and "test" both or neither."""
    # Of two arrays with one meaning, the one that is spelled as in Keras counts.
    keras_last = sorted(arrays, key=lambda name: name.lower() == _keras_name(name))
    own_names = {_keras_name(name): name for name in keras_last}
    images = {}
    labels = []
    for split in ("train", "test", "val"):
        missing = [name for name in (f"x_{split}", f"y_{split}") if name not in own_names]
        if not missing:
            images[split] = arrays.pop(own_names[f"x_{split}"])
            labels.append(arrays.pop(own_names[f"y_{split}"]))
        elif split == "train" or (split == "test" and len(missing) == 1):
            raise InputError(f"it has no {' or '.join(missing)}, only {keras_last}")
    if arrays:
        context.notes.append(f"these arrays are not used: {', '.join(arrays)}")
    if context.options.task in (None, "classes"):
        labels = list(map(_as_classes, labels))
    return _as_splits(images, labels, context)


def _as_classes(y: Array) -> Array:
    """Labels may be (N,), (N, 1) or one-hot."""
    hint = "if these are no classes, give --task numbers or --task tags"
    if y.ndim == 2 and y.shape[1] > 1 and y.dtype.kind in "biuf":
        is_one_hot = (y.sum(axis=1) == 1) & (np.count_nonzero(y, axis=1) == 1)
        if not all(is_one_hot):
            raise InputError(
                f"expected one class each, but row {is_one_hot.argmin()} is not one-hot; {hint}"
            )
        y = y.argmax(axis=1)
    if y.dtype.kind != "f":
        return y
    wrong = y[(abs(y) >= 2**31) | (y != y.round())]
    if wrong.size:
        raise InputError(f"expected whole numbers as labels, found {wrong[0]}; {hint}")
    return y.astype(int)


# Tables with a row for each image, and perhaps its label. Each pixel has a column, as in Kaggle's
# digits, or all are in one cell between spaces, as in FER2013.


def count_pixels(file: File) -> int:
    """How many numbers a table's typical row has, if they could be an image; or else 0."""
    with suppress(InputError):
        words = " ".join(Table(file, LoadContext()).top[1]).split()
        if _are_pixels(words) and not any(map(is_image, words)):
            return len(words)
    return 0


def _are_pixels(words: list[str]) -> bool:
    return len(words) >= 9 and not is_text(words)


def _read_tables(files: dict[str, File], context: LoadContext) -> Splits:
    """A table for each split, or one in which a column says each row's split."""
    task = TASKS[context.options.task or "classes"]
    pixels = []  # an array for each table; the next three have an entry for each row
    labels = []
    splits: list[str | None] = []
    places: list[str] = []
    for split, file in files.items():
        rows, table = read_rows(file, context)
        if table.named_label is None:
            if split == "train":
                raise InputError(
                    f"{file} has no label column; add one named 'label', first or last"
                )
            context.notes.append(f"{file.name} has no labels, so it is not used")
            continue
        pixels.append(rows)
        labels += [label or ("",) for label in table.labels([0], task.name)]
        splits += table.splits if split == "train" and table.splits else [split] * len(rows)
        places += map(table.where, range(len(rows)))
    labels = task.labels_in(["label"], labels, places.__getitem__)
    for i, place in enumerate(places):
        if not (labels[i] and splits[i]):
            context.skipped[place] = "without a label, or not for train, val or test"
            splits[i] = None
            labels[i] = ("0",)  # a stand-in
    if "emnist" in files["train"].name.lower():
        context.notes.append(
            "EMNIST's tables hold their images transposed, and 'pycnn data' shows whether this "
            "one does; if so, use EMNIST's IDX files, which pycnn turns upright"
        )
    if len({rows.shape[1] for rows in pixels}) > 1:
        raise InputError(f"the images in {' and '.join(map(str, files.values()))} differ in size")
    y = np.array([label[:1] for label in labels], float if task.name == "numbers" else str)
    every = Part(np.concatenate(as_bytes(pixels, context)), y)
    return {split: every.take(np.array(splits) == split) for split in set(splits) if split}


def read_rows(file: AnyFile, context: LoadContext) -> tuple[Array, Table]:
    """A row of pixels for each image, as bytes or as floats up to 1; and the other columns.

    Of those, the first is the label, unless the table's `named_label` is None.
    """
    table = Table(file, context)
    label, columns, count = _layout(table, context)
    pixel_cells = itemgetter(*columns)
    width = len(table.names)
    others = sorted(set(range(width)) - set(columns), key=lambda i: i != label)  # the label first
    rows = []
    for line, cells in table.rows:
        where = f"{file}, line {line}"
        if len(cells) <= max(columns) or "".join(cells[width:]).strip():
            raise InputError(f"{where}: expected {width} cells, found {len(cells)}")
        row = _pixels_in(pixel_cells(cells) if columns[1:] else pixel_cells(cells).split(), where)
        if len(row) != count:
            raise InputError(f"{where}: expected {count} pixels, found {len(row)}")
        rows.append(row)
        require_modest(file, (len(rows), row.nbytes))
        table.lines.append((line, [table.cell(cells, i) for i in others]))
    pixels = np.array(rows)
    if pixels.max() > 1:
        for i, row in enumerate(rows):
            if row.dtype != np.uint8:
                raise InputError(
                    f"{table.where(i)}: a pixel is a fraction, though others go past 1"
                )
    table.names = [table.names[i] for i in others]
    table.named_label = None if label is None else 0
    return pixels, table


def _layout(table: Table, context: LoadContext) -> tuple[int | None, list[int], int]:
    """The label's column, the column or columns of the pixels, and how many pixels there are."""
    file = table.file
    header = table.names
    line, cells = table.top
    label = next(map(table.find, context.options.column), table.named_label)
    for i, words in enumerate(map(str.split, cells)):
        if _are_pixels(words):  # all in one cell
            if not square_shape(len(words)):
                raise InputError(f"{file}, line {line}: {len(words)} pixels make no square image")
            labels = table.others(i) if label is None else [label]
            if labels[1:]:
                raise InputError(
                    f"{file} has several columns that could be the label; name one with --column"
                )
            return min(labels, default=None), [i], len(words)

    start = len(list(takewhile(INDEX_NAMES.__contains__, header)))  # after row numbers and ids
    end = len(header)
    numbered = [i for i, name in enumerate(header) if name[-1:].isdigit()]
    if label is not None and len(numbered) >= 4:  # remarks may follow those and the label
        end = max(*numbered, label) + 1
    if label is None and square_shape(end - start - 1):
        label = _unnamed_label(file, start, end - 1, context)
    columns = [i for i in range(start, end) if i != label]
    if not square_shape(len(columns)):
        raise InputError(
            f"{file}, line {line}: {end} columns do not make a square image and a "
            "label (28 x 28 takes 784 and 1)"
        )
    by_name = {header[i]: i for i in columns}
    if len(by_name) == len(columns) and len({name.rstrip(digits) for name in by_name}) == 1:
        columns = [by_name[name] for name in natural_order(by_name)]  # pixel10 comes after pixel2
    return label, columns, len(columns)


def _unnamed_label(file: AnyFile, first: int, last: int, context: LoadContext) -> int:
    """Which of two columns is the label.

    A corner pixel is nearly always the same, or takes many values. Labels are words, or take a few
    values many times each.
    """
    ends = [(cells[first], cells[last]) for _, cells in Table(file, context).rows if cells[last:]]

    def likeness(side: int) -> tuple[bool, bool, int]:
        counts = Counter(pair[side].strip() for pair in ends)
        varies = max(counts.values(), default=0) < 0.9 * len(ends)
        return is_text(list(counts)), varies, -len(counts) if varies else len(counts)

    side = "last" if likeness(1) > likeness(0) else "first"
    context.notes.append(f"{file.name} has no column named 'label'; the {side} is used")
    return last if side == "last" else first


def _pixels_in(cells: list[str], where: str) -> Array:
    """Bytes if every pixel is whole, and otherwise floats."""
    with suppress(ValueError):  # this is quick, but fails on 255.0 and on 0.5
        return np.frombuffer(bytes(map(int, cells)), np.uint8)
    values = np.array(list(map(number, cells)), float)  # NaN where a cell has no number
    is_pixel = (values >= 0) & (values <= 255)
    if not all(is_pixel):
        wrong = cells[is_pixel.argmin()]
        raise InputError(f"{where}: expected a pixel 0..255 or 0..1, found {wrong[:20]!r}")
    return values.astype(np.float32 if any(values % 1) else np.uint8)
