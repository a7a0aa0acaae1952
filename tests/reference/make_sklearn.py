"""Writes sklearn.json: random predictions, with scikit-learn's metrics for them.

Probabilities have one decimal, so there are many ties. Class 3 is never true, class 4 is never
predicted, and class 5 is neither. Run it with scikit-learn installed.
"""

import json
import warnings
from pathlib import Path

import numpy as np
from sklearn import __version__, metrics

warnings.simplefilter("ignore")  # about the absent classes, which are meant
rng = np.random.default_rng(0)
NAN = {"zero_division": np.nan}


def by_class(is_true, is_predicted):
    precision, recall, f1, count = metrics.precision_recall_fscore_support(
        is_true, is_predicted, **NAN
    )
    specificity = metrics.recall_score(~is_true, ~is_predicted, average=None, **NAN)
    return {
        "count": count,
        "precision": precision,
        "recall": recall,
        "specificity": specificity,
        "f1": f1,
    }


def each(metric, is_true, probabilities):
    pairs = zip(is_true.T, probabilities.T, strict=True)
    return np.array([metric(y, p) if y.any() else np.nan for y, p in pairs])


def classes():
    y = rng.choice([0, 1, 2, 4], 60)
    counts = [rng.multinomial(7, [0.3, 0.3, 0.2, 0.2, 0, 0]) for _ in y]
    p = (counts + np.eye(6)[y] * [3, 3, 3, 0, 0, 0] + np.outer(y == 4, [1, 0, 0, 1, 1, 0])) / 10
    predicted = p.argmax(axis=1)
    is_true, is_predicted = np.eye(6, dtype=bool)[[y, predicted]]
    auc = each(metrics.roc_auc_score, is_true, p)
    measures = {
        "accuracy": metrics.accuracy_score(y, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted),
        "macro_f1": metrics.f1_score(y, predicted, average="macro"),
        "auc": np.nanmean(auc),
    }
    return y, p, measures, by_class(is_true, is_predicted) | {"auc": auc}


def tags():
    y = rng.random((50, 6)) < [0.5, 0.3, 0.1, 0, 0.2, 0]
    p = ((0.3 * y + 0.7 * rng.random(y.shape)) * [1, 1, 1, 1, 0.5, 0.5]).round(1)
    precision = each(metrics.average_precision_score, y, p)
    measures = {
        "f1": metrics.f1_score(y, p > 0.5, average="micro"),
        "macro_f1": metrics.f1_score(y, p > 0.5, average="macro", **NAN),
        "map": np.nanmean(precision),
    }
    ranked = {"auc": each(metrics.roc_auc_score, y, p), "average_precision": precision}
    return y.astype(int), p, measures, by_class(y, p > 0.5) | ranked


def numbers():
    y = (rng.normal(size=(30, 2)) * [1, 50]).round(2)
    p = (y + rng.normal(size=y.shape) * [0.5, 60]).round(2)
    kinds = {
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
        "rmse": metrics.root_mean_squared_error,
    }
    by_column = {name: kind(y, p, multioutput="raw_values") for name, kind in kinds.items()}
    return y, p, {name: kind(y, p) for name, kind in kinds.items()}, by_column


def masks():
    y = rng.choice([-1, 0, 1, 2, 4], (4, 5, 6))
    p = np.where((rng.random(y.shape) < 0.6) & (y % 5 < 4), y, rng.integers(0, 4, y.shape))
    true, predicted = y[y >= 0], p[y >= 0]
    found = by_class(*np.eye(6, dtype=bool)[[true, predicted]])
    dice = found.pop("f1")
    iou = [*metrics.jaccard_score(true, predicted, average=None), np.nan]
    measures = {
        "iou": metrics.jaccard_score(true, predicted, average="macro"),
        "accuracy": metrics.accuracy_score(true, predicted),
        "dice": metrics.f1_score(true, predicted, average="macro"),
    }
    return y, p, measures, found | {"iou": np.array(iou), "dice": dice}


cases = {"version": __version__}
for make in (classes, tags, numbers, masks):
    cases[make.__name__] = dict(
        zip(["labels", "outputs", "measures", "by_class"], make(), strict=True)
    )
text = json.dumps(cases, default=np.ndarray.tolist).replace("NaN", "null")
Path(__file__).with_name("sklearn.json").write_text(text + "\n")
