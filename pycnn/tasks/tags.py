"""Multi-label classification: a label is a 0 or a 1 for each tag, such as a film's genres."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from pycnn.losses import BinaryCrossEntropy
from pycnn.support import Array, InputError, Shape, natural_order
from pycnn.tasks.base import Description, Label, Metrics, Names, Task, Where, likeliest, ticked


class Tags(Task):
    """A tag is given if its probability is over a half. Over all tags and examples together:

        f1 = 2 * given rightly / (given + true)

    The baseline is the k commonest tags, with the k whose f1 is best on the training split.
    """

    name, unit, plain_loss = "tags", "tag", BinaryCrossEntropy()
    formats: ClassVar = {"f1": ".3f"}
    defaults: ClassVar = {"net": "vgg"}
    figures = ("table", "mistakes")

    def labels_in(self, columns: Sequence[str], rows: list[Label], where: Where) -> list[Label]:
        if len(columns) > 1:
            return ticked([name.replace("|", "/") for name in columns], rows, where)
        cells = [cell for (cell,) in rows]
        padding = None
        if all(cell[:1] + cell[-1:] in ("[]", "()", "{}", "") for cell in cells):  # as in Python
            cells = [cell[1:-1] + "," for cell in cells]
            padding = " '\""
        mark = next((mark for mark in "|;," if any(mark in cell for cell in cells)), None)
        return [tuple(filter(None, (t.strip(padding) for t in cell.split(mark)))) for cell in cells]

    def fits(self, label: Label, columns: Sequence[str]) -> bool:
        return True

    def cells(self, label: Label) -> Label:
        text = "|".join(dict.fromkeys(label))
        return (text + "|" * ("|" not in text and any(mark in text for mark in " ;,[({")),)

    def targets(self, labels: list[Label]) -> tuple[Array, Names]:
        places = {tag: i for i, tag in enumerate(natural_order(set[str]().union(*labels)))}
        y = np.zeros((len(labels), len(places)), np.float32)
        for row, label in zip(y, labels, strict=True):
            row[[places[tag] for tag in label]] = 1
        return y, list(places)

    def checked(self, parts: list[Array], shape: Shape, names: Names) -> tuple[list[Array], Names]:
        names = names or [str(i) for i in range(parts[0].shape[-1])]
        for y in parts:
            if y.shape[1:] != (len(names),) or not np.isin(y, (0, 1)).all():
                raise InputError(
                    f"expected a 0 or a 1 for each example and tag, in an array of shape (N, tags) "
                    f"with a name for each tag; found {y.dtype} of shape {y.shape}"
                )
        return [y.astype(np.float32) for y in parts], names

    def predictions(self, outputs: Array) -> Array:
        return (outputs > 0.5).astype(np.float32)

    def constant(self, training: Array) -> Array:
        shares = training.mean(axis=0)
        order = np.argsort(-shares, kind="stable")
        k = np.arange(1, len(shares) + 1)
        f1 = 2 * np.cumsum(shares[order]) / (k + shares.sum())  # of giving the k commonest to all
        return np.asarray(order.argsort() <= f1.argmax(), np.float32)

    def metrics(self, answers: Array, labels: Array) -> Metrics:
        return {"f1": float(2 * np.sum(answers * labels) / max(1, answers.sum() + labels.sum()))}

    def present(self, labels: Array) -> Array:
        return np.flatnonzero(labels.any(axis=0))

    def renumbered(self, labels: Array, places: list[int], count: int) -> Array:
        return np.asarray(labels @ np.equal.outer(places, range(count)), np.float32)

    def statistics(self, labels: Array, count: int) -> list[str]:
        return [f"{total:,.0f}" for total in labels.sum(axis=0)]

    def table(self, answers: Array, labels: Array, names: list[str]) -> list[list[str]]:
        rows = [["tag", "true", "given", "rightly", "f1"]]
        for name, a, y in [*zip(names, answers.T, labels.T, strict=True), ("all", answers, labels)]:
            counts = (f"{count.sum():,.0f}" for count in (y, a, a * y))
            rows.append([name, *counts, f"{self.metrics(a, y)['f1']:.3f}"])
        return rows

    def caption(self, label: Array, names: list[str]) -> str:
        return "|".join(names[i] for i in np.flatnonzero(label))

    def describe(self, outputs: Array, names: list[str]) -> Description:
        return super().describe(outputs, names)._replace(top=likeliest(outputs, names))
