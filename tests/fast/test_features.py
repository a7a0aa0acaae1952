"""Stored outputs of frozen stages, against running those stages in every epoch."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pycnn
from pycnn import BatchNorm, Concat, Conv, Dataset, Dense, Frozen, MaxPool, Net, PerPixel, Softmax
from pycnn.fast.features import stages
from pycnn.loops import preparing
from pycnn.models.unet import unet
from tests.helpers import weights

IMAGES = np.random.default_rng(0).integers(256, size=(30, 8, 16, 1), dtype=np.uint8)
DATA = Dataset.from_arrays(IMAGES, IMAGES[..., 0] // 86, task="masks")
SHAPES = {"1": (4, 8, 6), "2": (2, 4, 5), "3": (1, 2, 4)}  # of the stages' outputs


def small_unet(fast=True):
    stem = [Conv(6, 3, stride=2, pad=1), BatchNorm()]
    encoder = Net(DATA.shape, [*stem, MaxPool(2), Conv(5, 1), Conv(4, 2, stride=2)]).layers
    layers = [*unet(encoder, DATA.shape, frozen=True), Conv(3, 1)]
    return Net(DATA.shape, layers, loss=PerPixel(Softmax()), dtype=np.float64, fast=fast)


def bytes_for(names):
    return len(DATA.train) * sum(8 * np.prod(SHAPES[name]) for name in names)


@pytest.mark.parametrize("fast", [True, False])
@pytest.mark.parametrize(
    ("room", "fields"),
    [(bytes_for("123"), "123"), (bytes_for("123") - 1, "023"), (bytes_for("23") - 1, "03")],
)
def test_the_last_stages_that_fit_are_stored_and_that_changes_nothing(
    room, fields, fast, monkeypatch
):
    monkeypatch.setattr(preparing, "MAX_FEATURE_BYTES", room)
    net = small_unet(fast)
    features = preparing.with_features(net, DATA, ["train"], False).train.images
    assert features.dtype.names == tuple(fields)
    assert_allclose(features["3"], net.activations(DATA.train.images)["frozen3"], atol=1e-12)

    found = pycnn.fit(pycnn.SGD(net, batch_size=7), DATA, epochs=2)
    plain = small_unet(fast=False)
    monkeypatch.setattr(preparing, "stages", lambda layers: [])  # so that nothing is stored
    expected = pycnn.fit(pycnn.SGD(plain, batch_size=7), DATA, epochs=2)
    assert_allclose(weights(net), weights(plain), atol=1e-10)
    assert_allclose(found.curve("val_loss"), expected.curve("val_loss"), atol=1e-10)


def test_a_stored_stage_does_not_run_again():
    net = small_unet()
    features = preparing.with_features(net, DATA, ["train"], False).train.images
    expected = net.scores(features)
    for param in net.params:
        if param.frozen:
            param.value[...] = np.nan
    assert_array_equal(net.scores(features), expected)


def test_a_frozen_layer_is_no_stage_after_one_that_learns_or_as_a_subclass():
    class Noisy(Frozen):
        pass

    first, second = Frozen([Dense(2)]), Frozen([Dense(3)])
    assert stages([first, Concat([[], [second]])]) == [first, second]
    assert stages([first, Concat([[], [Dense(2), second]])]) == [first]
    assert stages([first, Concat([[Dense(2)], [second]])]) == [first]
    assert stages([first, Dense(2), Concat([[], [second]])]) == [first]
    assert stages([Dense(2), first]) == stages([Noisy([Dense(2)])]) == []
