"""Masks are scored at their own size, and unlabelled pixels count in no loss and no metric."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import pycnn
from tests.helpers import bars, numeric_gradient, write_image


@pytest.mark.parametrize("inner", [pycnn.Softmax(), pycnn.CrossEntropy(smoothing=0.1), pycnn.SVM()])
def test_the_loss_is_the_mean_over_the_labelled_pixels(rng, inner):
    logits = rng.normal(size=(3, 4, 5, 3))
    y = rng.integers(-1, 3, (3, 4, 5))
    y[2] = -1
    loss = pycnn.PerPixel(inner)
    losses, dlogits = loss.loss(logits, y)
    for n in range(2):
        assert losses[n] == pytest.approx(
            inner.loss(logits[n][y[n] >= 0], y[n][y[n] >= 0])[0].mean()
        )
    assert losses[2] == 0 and not dlogits[y < 0].any()
    assert_allclose(
        dlogits, numeric_gradient(lambda: loss.loss(logits, y)[0].sum(), logits), atol=1e-7
    )


def test_balanced_classes_do_not_count_unlabelled_pixels():
    x, y = bars("masks")
    y[:, 0] = 255
    data = pycnn.Dataset.from_arrays(x, y, task="masks")
    run = pycnn.train(
        data, net="Conv(4, 1)", balance=True, augment="both", epochs=1, progress=False
    )
    assert data.classes == ["0", "1", "2"] and math.isfinite(run.test_measures["iou"])


def test_the_score_is_that_of_the_masks_that_predict_writes(cli):
    x, y = (a.repeat(4, axis=1).repeat(4, axis=2) for a in bars("masks", 40))
    y[:, 3, 3] = 3  # an object of one pixel, which shrinking erases
    y[:, 20:23] = 11
    for i in range(40):
        write_image(f"set/images/{i}.png", x[i])
        write_image(f"set/masks/{i}.png", y[i])
    flags = "--ignore 11 --size 8 --net Conv(4,1) --lr 0.1 --epochs 15 --out run --json"
    scored = cli("train", "set", *flags.split()).json()["test_measures"]
    assert cli("predict", "run", "set/images", "--out", "out").status == 0

    both, either = np.zeros((2, 4))
    for file in pycnn.datasets.load("set", ignore=11).test.files:
        with (
            Image.open(file.replace("images", "out")) as mask,
            Image.open("set/" + file.replace("images", "masks")) as true_mask,
        ):
            for predicted, true in zip(np.ravel(mask), np.ravel(true_mask), strict=True):
                if true != 11:
                    both[true] += predicted == true
                    either[list({predicted, true})] += 1
    assert both[3] == 0 < both[1]
    assert scored["iou"] == pytest.approx(np.mean(both / either))
    assert scored["accuracy"] == pytest.approx(both.sum() / (8 * 29 * 32))
    assert cli("evaluate", "run", "--json").json()["measures"] == scored


def test_a_net_whose_classes_were_renamed_is_saved_and_opened():
    data = pycnn.Dataset.from_arrays(*bars("masks", 20), task="masks")
    net = pycnn.train(data, net="Conv(2, 1)", epochs=1, progress=False).net
    net.classes = ["ground", "row", "column"]
    pycnn.save(net, "net.npz")
    assert pycnn.load("net.npz").classes == ["ground", "row", "column"]
