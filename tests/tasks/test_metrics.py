"""Each task's metrics and baseline, against plain loops and figures worked out by hand."""

import math
from itertools import product

import numpy as np
import pytest

from pycnn.tasks import TASKS


def test_numbers(rng):
    y, predicted = rng.normal(size=(2, 20, 2)) * [1, 50]
    r2 = [
        1 - sum((a - b) ** 2) / sum((b - b.mean()) ** 2)
        for a, b in zip(predicted.T, y.T, strict=True)
    ]
    expected = {"mae": sum(abs(a - b) for a, b in zip(predicted.flat, y.flat, strict=True)) / 40}
    assert TASKS["numbers"].metrics(predicted, y) == pytest.approx(expected | {"r2": sum(r2) / 2})
    assert TASKS["numbers"].metrics(predicted, np.ones_like(y))["r2"] == 0


def test_tags():
    y, outputs = np.array([[1, 0, 1], [1, 0, 0]]), np.array([[0.9, 0.6, 0.4], [0.7, 0.1, 0.6]])
    precision, recall = 2 / 4, 2 / 3
    f1 = TASKS["tags"].metrics(TASKS["tags"].predictions(outputs), y)["f1"]
    assert f1 == pytest.approx(2 * precision * recall / (precision + recall))


def test_masks(rng):
    y, predicted = rng.choice(np.array([0, 1, 4, 200], np.uint8), (2, 3, 5, 6))
    pairs = list(zip(y.flat, predicted.flat, strict=True))
    ious = [pairs.count((c, c)) / sum(c in pair for pair in pairs) for c in (0, 1, 4, 200)]
    expected = {"iou": sum(ious) / 4, "accuracy": sum(a == b for a, b in pairs) / 90}
    assert TASKS["masks"].metrics(predicted, y) == pytest.approx(expected)


def test_image_to_image():
    y = np.full((2, 3, 3, 1), 51, np.uint8)
    predicted = np.stack([np.full((3, 3, 1), 0.3), np.full((3, 3, 1), 0.5)])
    psnr = 10 * math.log10(1 / ((0.1**2 + 0.3**2) / 2))
    assert TASKS["pictures"].metrics(predicted, y) == pytest.approx({"psnr": psnr})


def test_the_baseline_for_numbers_is_the_median_and_the_mean():
    training, y = np.array([[0.0], [0], [9]]), np.array([[0.0], [4]])
    expected = {"mae": (0 + 4) / 2, "r2": 1 - (3**2 + 1**2) / (2**2 + 2**2), "rmse": 5**0.5}
    assert TASKS["numbers"].baseline(training, y, y) == pytest.approx(expected)


def test_the_baseline_for_tags_is_the_best_of_all_constant_predictions(rng):
    y = np.float32(rng.random((200, 5)) < [0.1, 0.4, 0.02, 0.3, 0.35])
    f1s = [2 * (y * tags).sum() / (200 * sum(tags) + y.sum()) for tags in product((0, 1), repeat=5)]
    assert TASKS["tags"].baseline(y, y, y)["f1"] == pytest.approx(max(f1s))


def test_the_baseline_for_masks_is_the_commonest_labelled_class_at_each_pixel():
    training = np.array([[[0, 1, -1]], [[0, 2, -1]], [[1, 2, 1]]])
    y = np.array([[[0, 2, 1]], [[0, 2, 2]]])
    assert TASKS["masks"].baseline(training, y, y)["accuracy"] == 5 / 6


def test_the_baseline_for_images_is_the_better_of_the_mean_and_the_input():
    y = np.uint8([51, 153]).reshape(2, 1, 1, 1)  # 0.2 and 0.6, each 0.2 from the mean
    for noise, psnr in [(0.1, 20), (0.4, -20 * math.log10(0.2))]:
        assert TASKS["pictures"].baseline(y, y / 255 + noise, y) == pytest.approx({"psnr": psnr})
