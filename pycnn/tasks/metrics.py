"""The metrics of one class against the rest, as scikit-learn defines them. NaN means undefined.

precision   = correct / predicted           recall = correct / true
specificity = the recall of "the rest"      f1     = 2 correct / (true + predicted)
"""

import numpy as np

from pycnn.support import Array

ByClass = dict[str, Array]  # by the name of a metric: its value for each class


def ratio(a: Array, b: Array) -> Array:
    """a / b, which is undefined where b is 0."""
    return a / np.where(b, b, np.nan)


def mean_of_defined(values: Array) -> Array:
    """The mean along the last axis, of the values that are not NaN."""
    return ratio(np.nansum(values, axis=-1), np.isfinite(values).sum(axis=-1))


def from_counts(true: Array, predicted: Array, correct: Array, total: int) -> ByClass:
    """Of `total` examples or pixels, so many are of each class, are predicted so, and are both."""
    rest = total - true
    return {
        "count": true,
        "precision": ratio(correct, predicted),
        "recall": ratio(correct, true),
        "specificity": ratio(rest - (predicted - correct), rest),
        "f1": ratio(2 * correct, true + predicted),
    }


def one_against_the_rest(is_predicted: Array, is_true: Array, probabilities: Array) -> ByClass:
    """All three are (examples, classes).

    The AUC is the area under the ROC curve. It is also the chance that an example of the class
    gets a higher probability than one of the rest. The average precision is the precision at the
    threshold that lets each true example in, averaged over those examples.
    """
    true, predicted, correct = np.sum([is_true, is_predicted, is_true & is_predicted], axis=1)
    areas = []
    precisions = []
    for column in zip(probabilities.T, is_true.T, strict=True):
        false_positives, true_positives = positives(*column)
        areas.append(np.trapezoid(true_positives, false_positives))
        precision = true_positives[1:] / (true_positives + false_positives)[1:]
        precisions.append(np.diff(true_positives) @ precision)
    return from_counts(true, predicted, correct, len(is_true)) | {
        "auc": ratio(np.array(areas), true * (len(is_true) - true)),
        "average_precision": ratio(np.array(precisions), true),
    }


def positives(probabilities: Array, is_true: Array) -> list[Array]:
    """How many false and true examples pass, as a threshold falls from above all probabilities.

    Divided by their last values, the two are the ROC curve. Equal probabilities pass together.
    """
    _, ranks = np.unique(-probabilities, return_inverse=True)
    return [np.bincount(ranks + 1, weights).cumsum() for weights in (~is_true, is_true)]
