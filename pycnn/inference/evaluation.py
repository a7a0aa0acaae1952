"""How good a trained net is: overall, name by name, and beside a baseline that needs no net."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pycnn.datasets import Dataset, Part
from pycnn.datasets.loading import read
from pycnn.datasets.reading import LoadContext, LoadOptions, Progress
from pycnn.datasets.tree import in_order
from pycnn.inference.prediction import output_names, reading_for, scores_in_turns
from pycnn.net import Net
from pycnn.net.holders import HasNet, as_net
from pycnn.support import Array, InputError, PathLike, format_table, visible
from pycnn.tasks import TASKS, Metrics, spell
from pycnn.tasks.classes import as_probabilities


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A net's answers for some examples. They and the labels count in the net's `classes`."""

    classes: list[str]  # or its tags, or its columns
    images: Array
    labels: Array
    predicted: Array
    confidence: Array  # 1 where an answer is more than one class
    untrained: bool = False  # whether the net has never taken a step
    task: str = "classes"
    baseline_measures: Metrics = field(default_factory=dict)
    files: list[str] | None = None
    full_masks: Array | None = None  # the masks at their own size, which is how they are scored
    leak: str | None = None  # a note on the examples that the net was trained on
    is_training_score: bool = False  # whether that is all of them, so that none is left out

    def __repr__(self) -> str:
        facts = score_lines(self)
        if self.labels.ndim == 1 and self.labels.dtype.kind != "f":
            name, share = min(self.per_class.items(), key=lambda item: item[1])
            facts.append(f"worst class {name} ({share:.2%})")
        return visible(f"<Evaluation: {'; '.join([*facts, *self.notes])}>")

    @property
    def ground_truth(self) -> Array:
        """The labels that the predictions are scored against."""
        return self.labels if self.full_masks is None else self.full_masks

    @cached_property
    def measures(self) -> Metrics:
        """The task's measures by name, the headline first."""
        return TASKS[self.task].metrics(self.predicted, self.ground_truth)

    @property
    def accuracy(self) -> float:
        """The share of examples or of pixels that is right, from 0 to 1; NaN without classes."""
        return self.measures.get("accuracy", math.nan)

    @property
    def confusion(self) -> Array:
        """Counts by [true class, predicted class]."""
        return TASKS[self.task].confusion(self.predicted, self.ground_truth, len(self.classes))

    @property
    def per_class(self) -> dict[str, float]:
        """The accuracy on each class that has examples."""
        rows = enumerate(self.confusion)
        return {self.classes[i]: float(row[i] / row.sum()) for i, row in rows if row.any()}

    @property
    def notes(self) -> list[str]:
        """What the measures alone would hide."""
        return ([self.leak] if self.leak else []) + self._notes_on_predictions()

    def _notes_on_predictions(self) -> list[str]:
        if self.untrained:
            return [
                "the net has taken no training step, so this is the score of its initial weights"
            ]
        if np.ptp(self.predicted, axis=0).any() or not np.ptp(self.labels, axis=0).any():
            return []
        answer = TASKS[self.task].caption(self.predicted[0], self.classes)
        what = "class" if "accuracy" in TASKS[self.task].formats else "answer"
        return [
            f"the net predicts one {what}, {answer!r}, for everything; "
            "try a lower learning rate, more epochs, or better balanced classes"
        ]

    def examples(self) -> Array:
        """The first example of each class; if a label is more than a class, the first eight."""
        is_one = self.labels.ndim == 1
        return self.images[np.unique(self.labels, return_index=True)[1] if is_one else slice(8)]

    def table(self) -> str:
        """A line for each class, tag or column, and one for all."""
        return format_table(TASKS[self.task].table(self.predicted, self.ground_truth, self.classes))


def score_lines(scored: Evaluation) -> list[str]:
    """The net's metrics, and the baseline's."""
    name, _, value = spell(scored.measures).partition(" ")
    headline, comma, others = value.partition(",")
    split = "training" if scored.is_training_score else "test"
    return [
        f"{split} {name}: {headline} of {len(scored.labels):,} examples{comma}{others}",
        f"baseline, with no net: {spell(scored.baseline_measures)}",
    ]


def baseline(data: Dataset, part: Part) -> Metrics:
    """The metrics on one of the data's splits of the best predictions that need no net."""
    return TASKS[data.task].baseline(data.train.labels, part.images, part.ground_truth)


def unseen(net: Net, data: Dataset, part: Part, split: str) -> tuple[Part, str | None]:
    """A split without the examples that the net was trained on, and a note if there are any."""
    trained_on = net.trained_on
    if data.split == "random":  # which is meant to show what a leak within the data does
        trained_on = trained_on[~np.isin(trained_on, data.train._arrays.get("hashes", ()))]
    is_seen = data.related_to(trained_on, part)
    if not is_seen.any():
        return part, None
    if is_seen.all():
        return part, f"the net was trained on every {split} example, so this is a training score"
    return part.take(~is_seen), (
        f"{is_seen.sum():,} of the {len(part):,} {split} examples are left out, "
        "as the net was trained on them, on copies, or on others of their group"
    )


def evaluate(net: Net | HasNet, data: Dataset | Part | PathLike | None = None) -> Evaluation:
    """Score the test split of `data`, less what the net was trained on. Names are matched.

    A name or path is loaded in the net's shape; if it has no test split, all of it is scored.
    A Part is scored as it is given. A Run needs no data: it has its own.
    """
    data, net = getattr(net, "data", None) if data is None else data, as_net(net)
    if data is None:
        raise InputError("evaluate needs the data to score this net on")
    if isinstance(data, Part):
        data = Dataset(data, data, net.classes, task=net.task, split="random")
    data = (
        data
        if isinstance(data, Dataset)
        else load_for(net, data, LoadContext.progress, LoadOptions())
    )
    test, leak = unseen(net, data, data.test, "test")
    is_training_score = bool(leak) and test is data.test
    task, names = TASKS[data.task], output_names(net)
    if data.task != net.task and (net.classes or net.columns):
        raise InputError(f"the net learned {net.task}, but this data's labels are {data.task}")
    without_net = baseline(data, test)
    if data.classes:
        present = [data.classes[i] for i in task.present(test.labels)]
        if strangers := [name for name in present if name not in names]:
            raise InputError(
                f"the net does not know the class {', '.join(map(repr, strangers[:5]))}; "
                f"it knows {', '.join(names[:20])}{', ...' * (len(names) > 20)}"
            )
        test = renumbered(data, test, names)
    labels = test.labels
    if data.columns and {*data.columns} == {*names}:
        labels = labels[:, [*map(data.columns.index, names)]]

    answers, sureness = [], []
    for _, scores in scores_in_turns(net, test.images):
        answers.append(answer := task.predictions(outputs := net.loss.outputs(scores)))
        is_one_class = answer.ndim == 1
        sureness.append(as_probabilities(outputs).max(1) if is_one_class else np.ones(len(answer)))
    if (predicted := np.concatenate(answers)).size != labels.size:
        raise InputError(
            f"the net's answers are of shape {predicted.shape}, and these labels of {labels.shape}"
        )
    about = (data.task, without_net, test.files, test.full_masks, leak, is_training_score)
    predicted, confidence = predicted.reshape(labels.shape), np.concatenate(sureness)
    return Evaluation(names, test.images, labels, predicted, confidence, net.steps == 0, *about)


def renumbered(data: Dataset, part: Part, names: list[str]) -> Part:
    """A split of the data, with labels that count in these names and not in the data's own."""
    task = TASKS[data.task]
    places = [names.index(name) if name in names else -1 for name in data.classes or []]
    labels = task.renumbered(part.labels, places, len(names))
    full = (
        None if part.full_masks is None else task.renumbered(part.ground_truth, places, len(names))
    )
    return replace(part, labels=labels, full_masks=full)


def load_for(
    net: Net,
    source: PathLike,
    progress: Progress,
    options: LoadOptions,
) -> Dataset:
    """New data as the net expects it, with every example that can be scored in its test split."""
    reading = reading_for(net, progress)
    reading.options = options
    if net.classes or net.columns:  # a hand-built net may be unsure of its task
        own = () if net.columns == ["label"] else tuple(net.columns or ())  # folders have none
        reading.options = replace(
            options, task=options.task or net.task, column=options.column or own
        )
    data = read(source, reading)
    if data.held_out:
        data.notes.append(f"{source} has no test split, so none is cut from it")
    return data


def pooled(*parts: Part) -> Part:
    """The examples of all these splits, in the order in which a list of files is loaded."""
    names = set.intersection(*({*part._arrays} for part in parts))
    arrays = {name: np.concatenate([p._arrays[name] for p in parts]) for name in names}
    files = [file for part in parts for file in part.files or []]
    every = Part(**arrays, files=files or None)
    order = sorted(range(len(files)), key=lambda i: in_order(files[i]))
    return every.take(np.array(order)) if files else every
