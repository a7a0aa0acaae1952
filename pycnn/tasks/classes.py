"""Classification: each image is of one class, and its label is that class's number."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from pycnn.losses import Loss, Softmax
from pycnn.support import Array, InputError, Shape, natural_order
from pycnn.tasks.base import Description, Label, Metrics, Names, Task, Where, likeliest, ticked


class Classes(Task):
    """The baseline is the commonest class."""

    name, plain_loss = "classes", Softmax()
    formats: ClassVar = {"accuracy": ".2%"}
    figures, sheet = ("confusion", "mistakes"), "by class"

    def labels_in(self, columns: Sequence[str], rows: list[Label], where: Where) -> list[Label]:
        if len(columns) > 1:
            return ticked(columns, rows, where)
        return [row if row[0] else () for row in rows]

    def targets(self, labels: list[Label]) -> tuple[Array, Names]:
        places = {name: i for i, name in enumerate(natural_order({name for (name,) in labels}))}
        return np.array([places[name] for (name,) in labels], np.int64), list(places)

    def checked(self, parts: list[Array], shape: Shape, names: Names) -> tuple[list[Array], Names]:
        for y in parts:
            if y.size != len(y):
                raise InputError(
                    f"expected one label for each example, found shape {y.shape}; "
                    "for one-hot labels pass labels.argmax(axis=1)"
                )
        labels = np.concatenate([y.reshape(-1) for y in parts])
        if names is None or labels.dtype.kind not in "iuf":
            words, places = np.unique(labels.astype(str), return_inverse=True)
            names = natural_order(words.tolist()) if names is None else names
            numbers = {name: i for i, name in enumerate(names)}
            if strangers := [word for word in words.tolist() if word not in numbers]:
                raise InputError(f"the label {strangers[0]!r} is not one of the classes")
            labels = np.array([numbers[word] for word in words])[places]
        elif (wrong := labels[~np.isin(labels, range(len(names)))]).size:
            raise InputError(f"expected labels from 0 to {len(names) - 1}, found {wrong[0]}")
        return np.split(labels.astype(np.int64), np.cumsum([*map(len, parts)])[:-1]), names

    def with_class_loss(self, loss: Loss) -> Loss:
        return loss

    def predictions(self, outputs: Array) -> Array:
        return np.asarray(outputs.argmax(axis=-1))

    def constant(self, training: Array) -> Array:
        return np.asarray(np.bincount(training.ravel()).argmax())

    def metrics(self, answers: Array, labels: Array) -> Metrics:
        return {"accuracy": float(np.mean(answers == labels))}

    def confusion(self, answers: Array, labels: Array, count: int) -> Array:
        pairs = labels.astype(np.intp) * count + answers
        return np.bincount(pairs.ravel(), minlength=count * count).reshape(count, count)

    def renumbered(self, labels: Array, places: list[int], count: int) -> Array:
        return np.asarray(places)[labels]

    def statistics(self, labels: Array, count: int) -> list[str]:
        return [f"{np.sum(labels == i):,}" for i in range(count)]

    def table(self, answers: Array, labels: Array, names: list[str]) -> list[list[str]]:
        right = [(names[i], answers[labels == i] == i) for i in np.unique(labels)]
        right.append(("all", answers == labels))
        rows = [[name, f"{len(of):,}", f"{of.mean():.2%}"] for name, of in right]
        return [["class", "examples", "accuracy"], *rows]

    def caption(self, label: Array, names: list[str]) -> str:
        return names[int(label)]

    def describe(self, outputs: Array, names: list[str]) -> Description:
        top = likeliest(as_probabilities(outputs), names)
        return Description(*top[0], top)

    def row(self, verdict: Description, answer: Array, names: list[str]) -> dict[str, object]:
        return {"label": verdict.label, "confidence": verdict.confidence}


def as_probabilities(outputs: Array) -> Array:
    """Outputs that are no probabilities, such as SVM's, get a softmax: only a rough guide."""
    are = (outputs.min(axis=-1) >= 0) & (abs(outputs.sum(axis=-1) - 1) < 1e-3)
    softmax = Softmax().outputs(np.atleast_2d(outputs)).reshape(outputs.shape)
    return outputs if are.all() else softmax
