import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pycnn
from pycnn import (
    SVM,
    BinaryCrossEntropy,
    Conv,
    CrossEntropy,
    InputError,
    Net,
    PerPixel,
    Regression,
    ScaledRegression,
    Softmax,
)
from pycnn.losses import LOSSES
from tests.helpers import TESTS, numeric_gradient, small_jobs

TORCH = json.loads((TESTS / "reference/pytorch_tasks.json").read_text())["losses"]
LABELS, ROWS = np.array([0, 4, 2, 2]), np.random.default_rng(1).dirichlet(np.ones(5), 4)
CASES = [
    (Softmax(), LABELS),
    (SVM(), LABELS),
    (Regression(), ROWS),
    (CrossEntropy(smoothing=0.2, weights=[1, 2, 0, 4, 0.5]), LABELS),
    (CrossEntropy(), ROWS),
    (BinaryCrossEntropy(), ROWS > 0.2),
    (ScaledRegression([1, 2, 3, 4, 5], 3), ROWS),
    (PerPixel(Softmax()), (np.arange(24, dtype=np.uint8) % 5).reshape(4, 3, 2)),
    (PerPixel(Regression()), np.arange(120, dtype=np.uint8).reshape(4, 3, 2, 5)),
]
each_case = pytest.mark.parametrize(("loss", "y"), CASES, ids=[repr(loss) for loss, _ in CASES])


def scores_for(loss, rng):
    return rng.normal(size=(4, 3, 2, 5) if isinstance(loss, PerPixel) else (4, 5))


def test_every_loss_has_a_case():
    assert {type(loss) for loss, _ in CASES} == set(LOSSES)


@each_case
def test_gradients_match_finite_differences(loss, y, rng):
    scores, upstream = scores_for(loss, rng), rng.normal(size=4)
    y = loss.targets(y, scores[0].size)
    expected = numeric_gradient(lambda: loss.loss(scores, y)[0] @ upstream, scores)
    assert_allclose((loss.loss(scores, y)[1].T * upstream).T, expected, atol=1e-8)


@each_case
def test_float32_stays_float32(loss, y, rng):
    scores = scores_for(loss, rng).astype(np.float32)
    assert {a.dtype.name for a in (*loss.loss(scores, y), loss.outputs(scores))} == {"float32"}


@pytest.mark.parametrize("case", TORCH, ids=lambda case: case[0])
def test_losses_and_gradients_are_pytorchs(case):
    loss, (scores, y, losses, dscores) = eval(case[0], vars(pycnn)), map(np.array, case[1:])
    y = y.astype(np.uint8) if y.dtype.kind == "i" else y
    found = loss.loss(scores, loss.targets(y, scores[0].size))
    assert_allclose(found[0], losses, rtol=0, atol=1e-10)
    assert_allclose(found[1], dscores, rtol=0, atol=1e-10)


def test_scaled_regression_predicts_in_the_targets_units():
    assert ScaledRegression([10, 20], [2, 3]).outputs(np.array([[1.0, -2]])).tolist() == [[12, 14]]


def test_softmax_takes_huge_logits():
    assert Softmax().loss(np.array([[1000.0, 0]]), np.array([1]))[0] == 1000
    assert_allclose(Softmax().outputs(np.array([[1000.0, 1000], [0, 0]])), 0.5)


def test_svm_charges_each_class_within_the_margin():
    assert SVM().loss(np.array([[2, 1.5, -3, 4]]), np.array([0]))[0] == 0.5 + 3


def test_regression_reads_a_vector_as_a_column_and_broadcasts_nothing_else():
    assert Regression().loss(np.array([[1.0], [5]]), np.array([3, 4]))[0].tolist() == [2, 0.5]
    for shape in [(2,), (2, 1)]:
        with pytest.raises(InputError, match=r"\(N, 2\)"):
            Regression().loss(np.zeros((2, 2)), np.zeros(shape))


def test_binary_cross_entropy_takes_huge_logits():
    scores = np.array([[1000, -1000, 1000, 0]], np.float32)
    assert_allclose(BinaryCrossEntropy().outputs(scores), [[1, 0, 1, 0.5]])
    assert_allclose(BinaryCrossEntropy().loss(scores, np.array([[0, 1, 1, 1]]))[0], 2000.693147)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: CrossEntropy(smoothing=1), "smoothing"),
        (lambda: CrossEntropy(weights=[1, -1]), "each weight"),
        (lambda: CrossEntropy(weights="balanced"), "weights must be finite numbers"),
        (lambda: CrossEntropy(weights=[1, 2]).targets(LABELS, 5), "5 class weights, found 2"),
        (lambda: CrossEntropy().targets(2 * ROWS, 5), "add up to 1"),
        (lambda: BinaryCrossEntropy().targets(np.array([[0, 255]]), 2), "found 255"),
        (lambda: BinaryCrossEntropy().targets(np.array([0, 1]), 2), r"\(N, 2\)"),
        (lambda: ScaledRegression(0, [1, 0]), "std"),
        (lambda: ScaledRegression(np.nan, 1), "mean"),
        (lambda: ScaledRegression([0, 1], 1).targets(ROWS, 5), "each of 5 outputs"),
        (lambda: PerPixel(Softmax), "like Softmax"),
        (lambda: PerPixel(Softmax()).targets(LABELS, 5), "as high and wide"),
        (lambda: PerPixel(Softmax()).targets(np.full((1, 2, 2), 255), 12), "0 to 2, found 255"),
        (lambda: PerPixel(SVM()).loss(np.zeros((1, 2, 3, 4)), np.zeros((1, 3, 2))), "1, 2, 3"),
    ],
)
def test_what_cannot_be_meant_is_refused(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


@pytest.mark.parametrize("inner", [Softmax(), SVM(), CrossEntropy(weights=[1, 2, 3])], ids=repr)
def test_a_loss_for_each_pixel_in_jobs_is_a_loop_over_the_labelled_pixels(inner, rng):
    scores = rng.normal(size=(5, 4, 3, 3)).transpose(2, 0, 1, 3)  # as the fast kernels lay it out
    y = rng.integers(-1, 3, scores.shape[:3])
    y[1] = -1
    with small_jobs():
        losses, dscores = PerPixel(inner).loss(scores, y)
        outputs = PerPixel(inner).outputs(scores)
    expected, expected_dscores = np.zeros(3), np.zeros(scores.shape)
    for pixel in np.ndindex(y.shape):
        assert_allclose(outputs[pixel], inner.outputs(scores[pixel][None])[0], atol=1e-12)
        if y[pixel] >= 0:
            loss, gradient = inner.loss(scores[pixel][None], y[pixel][None])
            labelled = np.sum(y[pixel[0]] >= 0)
            expected[pixel[0]] += loss[0] / labelled
            expected_dscores[pixel] = gradient[0] / labelled
    assert_allclose(losses, expected, atol=1e-12)
    assert_allclose(dscores, expected_dscores, atol=1e-12)


def test_a_users_loss_gets_all_the_pixels_at_once_in_an_array_of_its_own(rng):
    seen = []

    class Careless(Softmax):
        def loss(self, scores, y):
            seen.append((scores.shape, scores.flags.c_contiguous))
            scores -= 1
            return super().loss(scores, y)

    scores = np.zeros((2, 5, 4, 3))
    with small_jobs():
        PerPixel(Careless()).loss(scores, rng.integers(3, size=(2, 5, 4)))
    assert seen == [((40, 3), True)] and not scores.any()


def test_integer_logits_have_a_loss_for_each_pixel():
    losses, _ = PerPixel(Softmax()).loss(np.ones((1, 2, 2, 4), int), np.zeros((1, 2, 2), int))
    assert_allclose(losses, np.log(4))


def test_a_subclass_of_per_pixel_gets_c_order_and_its_outputs_decide_the_prediction(rng):
    class Reversed(PerPixel):
        def outputs(self, scores):
            assert scores.flags.c_contiguous
            return -scores

    x = rng.normal(size=(3, 4, 5, 2))
    usual, own = (Net(x.shape[1:], [Conv(3, 1)], loss=k(Softmax())) for k in (PerPixel, Reversed))
    own.forward(x)
    assert usual.scores(x).flags.c_contiguous
    assert np.array_equal(own.predict(x), usual.outputs(x).argmin(axis=-1))
