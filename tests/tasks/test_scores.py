"""The metrics against scikit-learn's, and the intervals against a simulation."""

import json
from statistics import NormalDist

import numpy as np
import pytest

import pycnn
from pycnn import Dataset, Net, Normalize
from pycnn.tasks import TASKS, format_interval, format_metric, intervals
from tests.helpers import TESTS

REFERENCE = json.loads((TESTS / "reference/sklearn.json").read_text())
ALL = ["classes", "tags", "numbers", "masks"]


class AsGiven(pycnn.Regression):
    """With a layer that changes nothing, a net's outputs are its inputs."""


def scored(task):
    case = REFERENCE[task]
    y, x = np.array(case["labels"]), np.array(case["outputs"], float)
    if task == "masks":
        x = np.eye(6)[x.astype(int)]
    loss = pycnn.PerPixel(AsGiven()) if task == "masks" else AsGiven()
    net = Net(x.shape[1:], [Normalize(0, 1)], loss=loss, dtype=np.float64)
    split = pycnn.datasets.Part(x, y.astype(float) if task == "tags" else y)
    names = None if task == "numbers" else list("012345")
    return pycnn.evaluate(net, Dataset(split, split, names, task=task))


@pytest.mark.parametrize("task", ALL)
def test_every_metric_is_scikit_learns(task):
    e = scored(task)
    expected = REFERENCE[task]
    assert e.measures == pytest.approx(expected["measures"], abs=1e-9)
    assert list(e.measures) == list(e.baseline_measures)
    for i, found in enumerate(e.by_class.values()):
        wanted = {name: values[i] for name, values in expected["by_class"].items()}
        assert found == pytest.approx(wanted, abs=1e-9)
    assert len(e.by_class) == len(next(iter(expected["by_class"].values())))


def test_an_undefined_metric_is_shown_so_and_is_null_in_json():
    e = scored("classes")
    assert [row[0] for row in e.rows()] == ["class", *"01234"]
    assert e.rows()[5][:4] == ["4", str(np.sum(e.labels == 4)), "undefined", "0%"]
    assert json.loads(json.dumps(e.by_class, allow_nan=False))["4"]["precision"] is None


@pytest.mark.parametrize("task", ALL)
def test_the_jackknife_is_the_metric_without_each_block(task):
    e = scored(task)
    kind = TASKS[task]
    blocks = np.arange(len(e.labels)) % 4 * 7
    expected = [
        kind.metrics(e.predicted[blocks != block], e.labels[blocks != block])[kind.main_metric]
        for block in (0, 7, 14, 21)
    ]
    found = intervals.jackknife(kind.fractions(e.predicted, e.labels), blocks)
    assert found == pytest.approx(expected)


def test_the_psnr_moves_as_its_terms_do(rng):
    task = TASKS["pictures"]
    y = rng.random((200, 4, 4, 1))
    p = y + rng.normal(0, 0.1, y.shape)
    exact = [task.metrics(*np.delete([p, y], i, axis=1))["psnr"] for i in range(200)]
    found = intervals.jackknife(task.fractions(p, y), np.arange(200))
    assert intervals.margin(found) == pytest.approx(intervals.margin(np.array(exact)), rel=0.01)


@pytest.mark.parametrize(("freedom", "t"), [(1, 12.706), (2, 4.303), (7, 2.365), (99, 1.984)])
def test_students_t_is_as_in_the_tables(freedom, t):
    assert intervals.student_t(freedom) == pytest.approx(t, rel=0.02)


def hidden_difficulty(kind, trials, count, rng):
    """Standard normal numbers: independent, alike in fives, or each like the one before."""
    z = rng.normal(size=(trials, count))
    if kind == "groups":
        shared = rng.normal(size=(trials, count // 5)).repeat(5, axis=1)
        return 0.7**0.5 * shared + 0.3**0.5 * z
    for i in range(1, count) if kind == "neighbours" else ():
        z[:, i] = 0.8 * z[:, i - 1] + 0.6 * z[:, i]
    return z


@pytest.mark.parametrize("kind", ["independent", "groups", "neighbours"])
@pytest.mark.parametrize("count", [50, 500])
def test_the_interval_covers_the_true_score_95_times_in_100(kind, count, rng):
    originals = np.arange(5 * count) // (5 if kind == "groups" else 1)  # copies are a group
    labels = np.arange(5 * count) * 2 // (5 * count)
    test = Dataset.from_arrays(originals[:, None].astype(float), labels).test
    places = test.images[:, 0].astype(int)
    if kind == "groups":
        places = 5 * places + np.arange(count) % 5
    z = hidden_difficulty(kind, 2000, 5 * count, rng)[:, places]
    for task, true_score, values in [
        (TASKS["classes"], 0.8, z < NormalDist().inv_cdf(0.8)),
        (TASKS["numbers"], (2 / np.pi) ** 0.5, z),  # the mean absolute value of a standard normal
    ]:
        covered = 0
        ones = np.full(len(test), task.is_share)
        for predictions in values:
            score = task.metrics(predictions, ones)[task.main_metric]
            without_each = intervals.jackknife(task.fractions(predictions, ones), test.blocks)
            low, high = intervals.interval(score, without_each, len(test), task.is_share)
            covered += low <= true_score <= high
        assert 0.92 <= covered / len(values) <= 0.98, task.name


def test_an_interval_is_not_empty_at_100_percent_and_is_wider_for_fewer_blocks():
    few, many = (intervals.interval(1.0, np.ones(blocks), 50, True) for blocks in (4, 50))
    assert few[0] < many[0] < 0.95 and few[1] == many[1] == 1
    one_block = intervals.jackknife(np.ones((5, 2, 1)), np.zeros(5))
    assert format_interval("accuracy", intervals.interval(1, one_block, 5, True)) == "undefined"


@pytest.mark.parametrize("psnr", [1e-6, 0, -1e-6])
def test_a_score_near_0_with_a_large_error_has_a_plain_interval(psnr):
    without_each = np.array([-300.0, 0, 300])
    error = intervals.margin(without_each)
    assert intervals.interval(psnr, without_each, 3, False) == [psnr - error, psnr + error]


@pytest.mark.parametrize(
    ("name", "value", "ends", "text"),
    [
        ("accuracy", 0.94, [0.76, 0.99], "94%"),
        ("accuracy", 0.9919, [0.99, 0.9935], "99.2%"),
        ("iou", 0.53271, [0.522, 0.543], "0.533"),
        ("mae", 0.041234, [0.038, 0.045], "0.041"),
        ("mae", 2470, [1300, 86000], "2500"),
        ("r2", -0.001, [380, 450], "0.00"),
    ],
)
def test_a_score_has_no_more_digits_than_its_interval_supports(name, value, ends, text):
    assert format_metric(name, value, ends) == text
