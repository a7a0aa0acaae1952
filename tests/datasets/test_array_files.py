"""IDX, .npz and CIFAR-10's binary form."""

import gzip
import struct
import tarfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from pycnn import InputError
from pycnn.datasets import load
from pycnn.datasets.formats import idx
from tests.helpers import idx_bytes, stripes

X, Y = stripes(30, shape=(6, 5, 1))
IMAGES = Path("set/train-images-idx3-ubyte")


def write_idx(name="{}-{}-idx{}-ubyte", pack=bytes, x=X[..., 0], y=Y, test="t10k"):
    Path("set").mkdir(exist_ok=True)
    for part in ("train", test):
        Path("set", name.format(part, "images", 3)).write_bytes(pack(idx_bytes(x)))
        Path("set", name.format(part, "labels", 1)).write_bytes(pack(idx_bytes(y)))


def assert_stripes(data):
    for part in (data.train, data.test):
        assert_array_equal(part.images, X, strict=True)
        assert_array_equal(part.labels, Y)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("name", ["{}-{}-idx{}-ubyte", "{}-{}-idx{}-ubyte.gz", "{}-{}.idx{}-ubyte"])
def test_idx_whatever_its_name_says(name, pack):
    write_idx(name, pack)
    assert_stripes(load("set"))


def test_emnist_letters_are_upright_and_26():
    x, y = stripes(52, 26, (26, 26, 1))
    write_idx("emnist-letters-{}-{}-idx{}-ubyte", x=x[..., 0].mT, y=y + 1, test="test")
    data = load("set")
    assert_array_equal(data.train.images, x)
    assert_array_equal(data.train.labels, y)
    assert (data.classes[0], len(data.classes)) == ("a", 26) and "transposed" in data.notes[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (idx_bytes(X[..., 0])[:-1], "truncated"),
        (gzip.compress(idx_bytes(X[..., 0]))[:-20], "truncated"),
        (b"\n<!DOCTYPE html><html>404</html>", "web page"),
        (idx_bytes(X[1:, ..., 0]), "counts"),
        (struct.pack(">4I", 0x803, 2**31, 1000, 1000), "4 GiB"),
        (b"", "not an IDX file"),
    ],
    ids=range(6),
)
def test_a_damaged_idx_file_is_named(content, cause):
    write_idx()
    IMAGES.write_bytes(content)
    with pytest.raises(InputError, match=cause) as refusal:
        load("set")
    assert IMAGES.name in str(refusal.value)


@given(st.sampled_from([b"", b"\0\0\x08\x01\0\0\0", b"\0\0\x08\x03", b"\x1f\x8b\x08"]), st.binary())
def test_any_bytes_are_read_or_refused(start, rest):
    Path("file").write_bytes(start + rest)
    with suppress(InputError):
        array = idx.read_array(Path("file"))
        assert idx_bytes(array) == start + rest


@pytest.mark.parametrize("x", [X, X[..., 0], X.astype(int), X / 255, X.astype("f")], ids=range(5))
@pytest.mark.parametrize("y", [Y, Y[:, None], Y.astype(float)], ids=range(3))
def test_npz_in_every_form(x, y):
    np.savez_compressed("set.npz", x_train=x, y_train=y, x_test=x, y_test=y)
    assert_stripes(load("set.npz"))


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"images": X, "labels": Y}, "no x_train or y_train"),
        ({"x_train": X, "y_train": Y[1:]}, "expected 30 labels"),
        ({"x_train": X - 100.0, "y_train": Y}, "found -100"),
        ({"x_train": X, "y_train": 1 - np.eye(3)[Y]}, "row 0 is not one-hot"),
        ({"x_train": X, "y_train": Y.astype(object)}, "pickled"),
    ],
)
def test_a_wrong_npz_is_refused(arrays, cause):
    np.savez("set.npz", **arrays)
    with pytest.raises(InputError, match=f"set.npz.*{cause}"):
        load("set.npz")


def test_cifar_packed_unpacked_and_truncated():
    x, y = stripes(20, 10, (32, 32, 3))
    records = np.hstack([y[:, None], x.transpose(0, 3, 1, 2).reshape(20, -1)]).astype(np.uint8)
    (folder := Path("outer/cifar-10-batches-bin")).mkdir(parents=True)
    for name, part in {
        "data_batch_1": records[:8],
        "data_batch_2": records[8:],
        "test_batch": records,
    }.items():
        part.tofile(folder / f"{name}.bin")
    with tarfile.open("cifar.tar.gz", "w:gz") as archive:
        archive.add(folder, folder.name)
    for source in ("cifar.tar.gz", folder, "outer"):
        data = load(source)
        assert_array_equal(data.train.images, x)
        assert data.classes[data.test.labels[3]] == "cat"

    for path, source in [
        (Path("cifar.tar.gz"), "cifar.tar.gz"),
        (folder / "test_batch.bin", folder),
    ]:
        path.write_bytes(path.read_bytes()[:-9])
        with pytest.raises(InputError, match=f"{path.name} is truncated"):
            load(source)
