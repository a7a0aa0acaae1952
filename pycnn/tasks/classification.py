"""Classification, with one class for each image; and multi-label classification, with any number.

A label of the first is a class's number. A label of the second has a 0 or a 1 for each tag, such
as each genre of a film.
"""

from collections.abc import Sequence
from itertools import compress
from typing import ClassVar

import numpy as np

from pycnn.losses import BinaryCrossEntropy, Softmax
from pycnn.support import YES_OR_NO, Array, InputError, Shape, natural_order
from pycnn.tasks.base import Description, Label, Metrics, Names, Splits, Task, Where
from pycnn.tasks.metrics import ByClass, one_against_the_rest


class Classes(Task):
    """Classification. The baseline is the commonest class.

    Accuracy is the share of all images that are predicted correctly. A class's recall is the same
    share among the images of that class.
    """

    name = "classes"
    plain_loss = Softmax()
    formats: ClassVar = {"accuracy": ".2%"}
    averages: ClassVar = {"balanced_accuracy": "recall", "macro_f1": "f1", "auc": "auc"}
    figures = ("confusion", "roc", "mistakes")

    def labels_in(self, columns: Sequence[str], rows: list[Label], where: Where) -> list[Label]:
        if len(columns) > 1:
            return _ticked(columns, rows, where)
        return [row if row[0] else () for row in rows]

    def targets(self, labels: list[Label]) -> tuple[Array, Names]:
        return _numbered([name for (name,) in labels], None)

    def checked(self, splits: Splits, shape: Shape, names: Names) -> tuple[Splits, Names]:
        for y in splits:
            if y.size != len(y):
                raise InputError(
                    f"expected one label for each example, found shape {y.shape}; "
                    "for one-hot labels pass labels.argmax(axis=1)"
                )
        labels = np.concatenate(splits, axis=None)
        if names is None or labels.dtype.kind not in "iuf":
            labels, names = _numbered(labels.astype(str).tolist(), names)
        wrong = np.setdiff1d(labels, range(len(names)))
        if wrong.size:
            raise InputError(f"expected labels from 0 to {len(names) - 1}, found {wrong[0]}")
        ends = np.cumsum([len(y) for y in splits])
        return np.split(labels.astype(np.int64), ends[:-1]), names

    def predictions(self, outputs: Array) -> Array:
        return np.asarray(outputs.argmax(axis=-1))

    def probabilities(self, outputs: Array) -> Array:
        """Outputs that are no probabilities, such as SVM's, get a softmax: only a rough guide."""
        if outputs.min() >= 0 and abs(outputs.sum(axis=-1) - 1).max() < 1e-3:
            return outputs
        return Softmax().outputs(np.atleast_2d(outputs)).reshape(outputs.shape)

    def metrics(self, predictions: Array, labels: Array) -> Metrics:
        return {"accuracy": float(np.mean(predictions == labels))}

    def by_class(self, predictions: Array, labels: Array, probabilities: Array) -> ByClass:
        is_predicted, is_true = np.equal.outer([predictions, labels], range(probabilities.shape[1]))
        by_class = one_against_the_rest(is_predicted, is_true, probabilities)
        del by_class["average_precision"]
        return by_class

    def terms(self, predictions: Array, labels: Array) -> Array:
        return np.equal(predictions, labels)

    def baseline(self, training: Array, images: Array, labels: Array) -> Metrics:
        counts = np.bincount(training, minlength=labels.max() + 1)
        shares = np.tile(counts / len(training), (len(labels), 1))
        return self.measures(shares.argmax(axis=1), labels, shares)

    def renumbered(self, labels: Array, places: list[int], count: int) -> Array:
        return np.take(places, labels)

    def statistics(self, labels: Array, count: int) -> list[str]:
        return [f"{total:,}" for total in np.bincount(labels, minlength=count)]

    def caption(self, label: Array, names: list[str]) -> str:
        return names[int(label)]

    def describe(self, outputs: Array, names: list[str]) -> Description:
        top = _likeliest(self.probabilities(outputs), names)
        return Description(*top[0], top)


class Tags(Task):
    """Multi-label classification. A tag is predicted if its probability is over a half.

    Over all tags and examples together:

        f1 = 2 * correct / (predicted + true)

    The baseline is the k commonest tags, with the k whose f1 is best on the training split.
    """

    name = "tags"
    unit = "tag"
    plain_loss = BinaryCrossEntropy()
    formats: ClassVar = {"f1": ".3f"}
    averages: ClassVar = {"macro_f1": "f1", "map": "average_precision"}
    figures = ("table", "roc", "mistakes")

    def labels_in(self, columns: Sequence[str], rows: list[Label], where: Where) -> list[Label]:
        if len(columns) > 1:
            return _ticked([name.replace("|", "/") for name in columns], rows, where)
        cells = [cell for (cell,) in rows]
        padding = None  # white space
        if all(cell[:1] + cell[-1:] in ("[]", "()", "{}", "") for cell in cells):  # as in Python
            cells = [cell[1:-1] + "," for cell in cells]
            padding = " '\""
        text = "".join(cells)  # one separator serves all the rows; without any, it is white space
        mark = next((mark for mark in "|;," if mark in text), None)
        stripped = ([tag.strip(padding) for tag in cell.split(mark)] for cell in cells)
        return [tuple(filter(None, tags)) for tags in stripped]

    def fits(self, label: Label, columns: Sequence[str]) -> bool:
        return True

    def cells(self, label: Label) -> Label:
        text = "|".join(dict.fromkeys(label))
        if "|" not in text and any(mark in text for mark in " ;,[({"):
            text += "|"  # so that the one tag is not split when it is read
        return (text,)

    def targets(self, labels: list[Label]) -> tuple[Array, Names]:
        numbers, names = _numbered([tag for label in labels for tag in label], None)
        examples = [i for i, label in enumerate(labels) for _ in label]
        y = np.zeros((len(labels), len(names)), np.float32)
        y[examples, numbers] = 1
        return y, names

    def checked(self, splits: Splits, shape: Shape, names: Names) -> tuple[Splits, Names]:
        names = names or [str(i) for i in range(splits[0].shape[-1])]
        for y in splits:
            if y.shape[1:] != (len(names),) or not np.isin(y, (0, 1)).all():
                raise InputError(
                    "expected a 0 or a 1 for each example and tag, in an array of shape (N, tags) "
                    f"with a name for each tag; found {y.dtype} of shape {y.shape}"
                )
        return [y.astype(np.float32) for y in splits], names

    def predictions(self, outputs: Array) -> Array:
        return (outputs > 0.5).astype(np.float32)

    def probabilities(self, outputs: Array) -> Array:
        return outputs

    def metrics(self, predictions: Array, labels: Array) -> Metrics:
        twice_correct, total = self.fractions(predictions, labels).sum(axis=(0, 2))
        return {"f1": float(twice_correct / max(1, total))}

    def by_class(self, predictions: Array, labels: Array, probabilities: Array) -> ByClass:
        return one_against_the_rest(predictions > 0, labels > 0, probabilities)

    def fractions(self, predictions: Array, labels: Array) -> Array:
        parts = np.stack([2 * predictions * labels, predictions + labels], axis=1)
        return np.asarray(parts.sum(axis=2, keepdims=True), float)

    def baseline(self, training: Array, images: Array, labels: Array) -> Metrics:
        shares = training.mean(axis=0)
        order = np.argsort(-shares, kind="stable")
        k = np.arange(1, len(shares) + 1)
        f1 = 2 * shares[order].cumsum() / (k + shares.sum())  # if every image gets the k commonest
        predictions = np.zeros_like(labels)
        predictions[:, order[: np.argmax([0, *f1])]] = 1
        return self.measures(predictions, labels, predictions)

    def present(self, labels: Array) -> Array:
        return np.flatnonzero(labels.any(axis=0))

    def renumbered(self, labels: Array, places: list[int], count: int) -> Array:
        return np.asarray(labels @ np.equal.outer(places, range(count)), np.float32)

    def statistics(self, labels: Array, count: int) -> list[str]:
        return [f"{total:,.0f}" for total in labels.sum(axis=0)]

    def caption(self, label: Array, names: list[str]) -> str:
        return "|".join(compress(names, label))

    def describe(self, outputs: Array, names: list[str]) -> Description:
        return super().describe(outputs, names)._replace(top=_likeliest(outputs, names))


def _likeliest(probabilities: Array, names: list[str]) -> list[tuple[str, float]]:
    """The five names of the highest probability."""
    best = np.argsort(-probabilities, kind="stable")[:5]
    return [(names[i], float(probabilities[i])) for i in best]


def _numbered(texts: list[str], names: Names) -> tuple[Array, list[str]]:
    """Each text's place among the names, and the names: by default, the texts in natural order."""
    if names is None:
        names = natural_order(set(texts))
    places = {name: i for i, name in enumerate(names)}
    try:
        return np.array([places[text] for text in texts], np.int64), names
    except KeyError as error:
        raise InputError(f"the label {error} is not one of the classes") from None


def _ticked(columns: Sequence[str], rows: list[Label], where: Where) -> list[Label]:
    """For each row of cells such as 1 and 0, the names of the columns that say yes.

    No may be written as 0 or as -1. In a table that has both, -1 means something else.
    """
    has_zeros = any("0" in row for row in rows)
    for i, row in enumerate(rows):
        for column, cell in zip(columns, row, strict=True):
            if cell.lower() not in YES_OR_NO or (cell == "-1" and has_zeros):
                raise InputError(f"{where(i)}: expected 0 or 1 for {column}, found {cell}")
    return [tuple(compress(columns, (YES_OR_NO[cell.lower()] for cell in row))) for row in rows]
