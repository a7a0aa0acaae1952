import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pycnn import Dataset, InputError
from pycnn.datasets import augment, load
from tests.helpers import stripes_data, write_folders


def test_mnist_is_whole(mnist):
    assert mnist.train.images.shape == (60000, 28, 28, 1) and mnist.train.images.dtype == np.uint8
    assert mnist.train.labels[:5].tolist() == [5, 0, 4, 1, 9]
    assert np.bincount(mnist.test.labels)[:3].tolist() == [980, 1135, 1032]
    assert mnist.train.images.mean() / 255 == pytest.approx(0.1307, abs=1e-4)


def test_a_limit_is_stratified_and_spares_the_test_split():
    data = stripes_data(300).limit(30)
    assert np.bincount(data.train.labels).tolist() == [10, 10, 10] and len(data.test) == 60


def test_arrays_may_hold_features_and_float_targets(rng):
    x = rng.normal(size=(20, 3))
    data = Dataset.from_arrays(x, x[:, 0])
    assert (data.classes, data.shape, len(data.test)) == (None, (3,), 4)
    assert_array_equal(data.train.labels, data.train.images[:, 0])
    assert data.summary().splitlines()[1].split() == ["all", "16", "4"]


@pytest.mark.parametrize(
    ("labels", "message"), [([0, 1], "expected 4 labels"), (np.eye(4, dtype=int), "one-hot")]
)
def test_labels_that_do_not_fit_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        Dataset.from_arrays(np.zeros((4, 2)), labels)


def test_an_unknown_name_lists_the_known():
    with pytest.raises(InputError, match="mnist, fashion-mnist, cifar10"):
        load("minst")


def test_data_past_the_limit_is_refused_after_a_sample_of_its_files():
    reports = []
    with pytest.raises(InputError, match="4 GiB"):
        load(write_folders(each=50), size=20_000, progress=lambda *report: reports.append(report))
    assert len(reports) <= 16


def test_augmenting_shifts_and_flips_each_image_its_own_way():
    images = np.zeros((400, 12, 24, 3), np.uint8)
    images[:, 6, 5] = 1, 2, 3
    changed = augment(images, np.random.default_rng(0), flip=True)
    _, rows, columns = np.nonzero(changed[..., 2] == 3)
    assert len(rows) == 400 and set(rows) == {5, 6, 7}
    assert set(columns) == {*range(3, 8), *range(16, 21)}
    assert_array_equal(changed, augment(images, np.random.default_rng(0), flip=True))
    assert_array_equal(augment(images, np.random.default_rng(0), shift=False), images)


def test_a_data_set_says_what_it_is_in_a_line():
    data = Dataset.from_arrays(np.zeros((10, 2, 2), np.uint8), ["a\x1b", "b"] * 5)
    assert (
        repr(data)
        == r"<Dataset: 8 to train and 2 to test, of shape (2, 2, 1); 2 classes: a\x1b, b>"
    )
    assert repr(data.test) == "<Part: 2 examples of shape (2, 2, 1)>"
