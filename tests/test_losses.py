import numpy as np
import pytest
from numpy.testing import assert_allclose

from pycnn import SVM, InputError, Regression, Softmax
from pycnn.losses import LOSSES
from tests.helpers import numeric_gradient


@pytest.mark.parametrize("kind", LOSSES)
def test_gradients_match_finite_differences(kind, rng):
    scores, upstream = rng.normal(size=(4, 5)), rng.normal(size=4)
    y = rng.normal(size=(4, 5)) if kind is Regression else np.array([0, 4, 2, 2])
    expected = numeric_gradient(lambda: kind().loss(scores, y)[0] @ upstream, scores)
    assert_allclose(kind().loss(scores, y)[1] * upstream[:, None], expected, atol=1e-8)


def test_softmax_takes_huge_scores():
    assert Softmax().loss(np.array([[1000.0, 0]]), np.array([1]))[0] == 1000
    assert_allclose(Softmax().outputs(np.array([[1000.0, 1000], [0, 0]])), 0.5)


def test_svm_charges_each_class_within_the_margin():
    assert SVM().loss(np.array([[2, 1.5, -3, 4]]), np.array([0]))[0] == 0.5 + 3


def test_regression_reads_a_vector_as_a_column_and_broadcasts_nothing_else():
    assert Regression().loss(np.array([[1.0], [5]]), np.array([3, 4]))[0].tolist() == [2, 0.5]
    for shape in [(2,), (2, 1)]:
        with pytest.raises(InputError, match=r"\(N, 2\)"):
            Regression().loss(np.zeros((2, 2)), np.zeros(shape))
