import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pycnn
from pycnn import Conv, Dataset, Dense, Net, PerPixel, Regression, Softmax
from pycnn.datasets.augmentation import Augmentation, augment_batch
from tests.helpers import bars, stripes_data

MASKS = Dataset.from_arrays(*bars("masks"), task="masks")


def fit(net, data, augment):
    return pycnn.fit(pycnn.SGD(net), data, epochs=1, augment=augment)


@pytest.mark.parametrize("change", [pycnn.datasets.augment, Augmentation("both", alternate=True)])
def test_masks_move_with_their_images(rng, change):
    x, y = bars("masks")
    moved, masks = augment_batch(change, x.copy(), y.copy(), rng, np.arange(len(x)), 0)
    assert_array_equal(masks, (moved[..., 0] > 99) + 2 * (moved[..., 2] > 99))
    assert (masks != y).any()


def test_two_epochs_of_alternating_flips_show_both_sides_of_every_image(rng):
    (x, y), change = bars("numbers"), Augmentation("flip", alternate=True)
    first, second = (augment_batch(change, x.copy(), y, rng, np.arange(120), e)[0] for e in (0, 1))
    assert_array_equal(first, second[:, :, ::-1])
    for every_other in (slice(0, None, 2), slice(1, None, 2)):  # as two classes may be ordered
        assert 0.3 < (first == x).all(axis=(1, 2, 3))[every_other].mean() < 0.7


def test_a_function_that_cannot_move_masks_gets_a_warning():
    with pytest.warns(UserWarning, match="cannot move the targets"):
        fit(Net(MASKS.shape, [Conv(3, 1)], loss=PerPixel(Softmax())), MASKS, lambda x, rng: x)


def test_flat_masks_get_a_warning():
    x, y = bars("masks")
    data = Dataset.from_arrays(x, y.reshape(-1, 64) / 2)
    with pytest.warns(UserWarning, match="PerPixel"):
        fit(Net(data.shape, [Dense(64)], loss=Regression()), data, pycnn.datasets.augment)


def test_augment_alone_only_shifts_and_leaves_numbers_as_they_are():
    options = {"net": "linear", "epochs": 1, "augment": True, "progress": False}
    colour = pycnn.train(stripes_data(shape=(8, 8, 3)), **options)
    assert colour.record["augment"] == "shift"
    with pytest.warns(UserWarning, match="may change its numbers"):
        numbers = pycnn.train(Dataset.from_arrays(*bars("numbers")), **options)
    assert numbers.record["augment"] is None
