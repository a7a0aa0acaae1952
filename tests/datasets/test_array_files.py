"""IDX, .npz, .npy and CIFAR-10's binary form."""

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
from pycnn.datasets import arrayfiles, load
from tests.helpers import idx_bytes, stripes

X, Y = stripes(30, shape=(6, 5, 1))
SQUARES = stripes(30, shape=(6, 6, 1))[0]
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
        array = arrayfiles.read_idx_array(Path("file"))
        assert idx_bytes(array) == start + rest


@pytest.mark.parametrize("x", [X, X[..., 0], X.astype(int), X / 255, X.astype("f")], ids=range(5))
@pytest.mark.parametrize("y", [Y, Y[:, None], Y.astype(float)], ids=range(3))
def test_npz_in_every_form(x, y):
    np.savez_compressed("set.npz", x_train=x, y_train=y, x_test=x, y_test=y)
    assert_stripes(load("set.npz"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"images": X, "labels": Y}, "no x_train or y_train"),
        ({"x_train": X, "y_train": Y[1:]}, "expected 30 labels"),
        ({"x_train": X - 100.0, "y_train": Y}, "found -100"),
        ({"x_train": X, "y_train": 1 - np.eye(3)[Y]}, "row 0 is not one-hot"),
        ({"x_train": X, "y_train": Y.astype(object)}, "pickled"),
    ],
)
def test_a_wrong_npz_is_refused(content, cause):
    np.savez("set.npz", **content)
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


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (SQUARES, np.eye(3)[Y]),
        (SQUARES.transpose(0, 3, 1, 2), Y[:, None]),
        (SQUARES.reshape(30, -1) / 255, np.eye(3, dtype=bool)[Y]),
    ],
    ids=["one-hot", "channels first", "flat"],
)
def test_npz_with_other_names_and_axes(x, y):
    np.savez("set.npz", train_images=x, train_labels=y, val_images=x, testX=x, test_labels=y)
    data = load("set.npz")
    for part in (data.train, data.test):
        assert_array_equal(part.images, SQUARES, strict=True)
        assert_array_equal(part.labels, Y)
    assert "not used: val_images" in data.notes[0]


@pytest.mark.parametrize("white", [1, 16])
@pytest.mark.parametrize("source", ["set.npz", "set.csv", "set"])
def test_a_small_range_is_scaled_in_every_format(source, white):
    x = np.rint(SQUARES[..., 0] / 250 * white).astype(np.uint8)
    np.savez("set.npz", x_train=x, y_train=Y)
    np.savetxt(
        "set.csv", np.c_[Y, x.reshape(30, -1)], "%d", ",", header="label" + ",p1" * 36, comments=""
    )
    write_idx(x=x)
    data = load(source)
    assert data.pixel_max == white and f"0 to {white}," in data.notes[0]
    assert_array_equal(np.unique(data.train.images), np.rint(np.unique(x) * (255 / white)))
    assert load(source, pixel_max=255).train.images.max() == white


def test_the_npz_limit_counts_bytes(monkeypatch):
    monkeypatch.setattr(arrayfiles, "MAX_PIXELS", 2 * X.size)
    np.savez("bytes.npz", x_train=X, y_train=Y)
    np.savez("floats.npz", x_train=X / 255, y_train=Y)
    assert len(load("bytes.npz").train) == 24
    with pytest.raises(InputError, match="too large"):
        load("floats.npz")


def test_an_npy_file_for_each_class_or_for_each_array():
    for folder in ("drawings", "arrays"):
        Path(folder).mkdir()
    for k, name in enumerate(["cat", "hot dog", "train"]):
        np.save(f"drawings/full_numpy_bitmap_{name}.npy", SQUARES[k::3].reshape(10, -1))
    data = load("drawings")
    assert (data.classes, len(data.train)) == (["cat", "hot dog", "train"], 24)
    assert_array_equal(data.train.images[:, :, 0, 0].argmax(axis=1) // 2, data.train.labels)
    for name, array in {"x_train": X, "y_train": Y, "x_test": X, "y_test": Y}.items():
        np.save(f"arrays/{name}.npy", array)
    assert_stripes(load("arrays"))
    np.save("drawings/objects.npy", SQUARES.astype(object))
    with pytest.raises(InputError, match=r"objects\.npy.*no plain array"):
        load("drawings")


@pytest.mark.parametrize(
    ("files", "kind"),
    [
        (["data_batch_1", "batches.meta"], "CIFAR-10's Python version"),
        (["train", "test", "meta"], "CIFAR-100"),
        (["train.bin", "test.bin"], "CIFAR-100"),
        (["qmnist-train-images-idx3-ubyte.gz", "qmnist-train-labels-idx2-int.gz"], "QMNIST"),
        (["train_32x32.mat"], "MATLAB"),
        (["train.p"], "pickle"),
    ],
)
def test_a_known_format_that_is_not_read_is_named(files, kind):
    Path("set").mkdir()
    for name in files:
        Path("set", name).write_text("anything")
    for source in ("set", Path("set", files[-1])):
        with pytest.raises(InputError, match=kind):
            load(source)


def test_an_npz_keeps_its_validation_split():
    np.savez("set.npz", X_train=X, y_train=Y, X_val=X[:7], y_val=Y[:7], X_test=X, y_test=Y)
    assert_stripes(data := load("set.npz"))
    assert_array_equal(data.val.images, X[:7])


def test_arrays_take_a_test_file_and_another_size():
    np.savez("a.npz", x_train=X[9:], y_train=Y[9:])
    np.savez("b.npz", x_train=X[:9], y_train=Y[:9])
    assert_array_equal(load("a.npz", test="b.npz").test.images, X[:9])
    data = load("a.npz", test="b.npz", size=(12, 10), channels=3)
    assert data.shape == (12, 10, 3)
    assert_array_equal(data.test.images.mean(axis=(2, 3)).argmax(axis=1) // 4, Y[:9])
