"""Data that pycnn knows by its files' names but does not read, and what to do about it."""

import re

from pycnn.datasets.tree import File
from pycnn.support import InputError

CONVERT = "save its arrays with numpy.savez, as x_train and y_train"
UNSAFE = "pycnn never opens pickles, as they can run code"
KINDS = {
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


def refuse(files: list[File]) -> None:
    """Say what one of these files is, if any is of a known kind."""
    for pattern, kind in KINDS.items():
        for path in files:
            if re.fullmatch(pattern, path.name.lower()):
                raise InputError(f"{path} is {kind}")
