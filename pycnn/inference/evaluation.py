"""How good a trained net is: overall, name by name, and beside a guess that sees no picture."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np

from pycnn.datasets import Dataset, Part
from pycnn.datasets.loading import read
from pycnn.datasets.reading import LoadOptions, Progress, Reading
from pycnn.datasets.tree import in_order
from pycnn.inference.prediction import output_names, picture_shape, scores_in_turns
from pycnn.net import Net
from pycnn.net.holders import HasNet, as_net
from pycnn.support import Array, InputError, PathLike, format_table, visible
from pycnn.tasks import TASKS, Measures, spell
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
    baseline_measures: Measures = field(default_factory=dict)  # of the guess
    files: list[str] | None = None
    copied: Array | None = None  # for each example, whether training had a copy or near copy
    full_masks: Array | None = None  # the masks at their own size, which is how they are scored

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
    def measures(self) -> Measures:
        """The task's measures by name, the headline first."""
        return TASKS[self.task].measures(self.predicted, self.ground_truth)

    @property
    def measures_without_copies(self) -> Measures | None:
        """Those of the examples that training had no copy of, if there are both kinds."""
        if self.copied is None or self.copied.all() or not self.copied.any():
            return None
        return TASKS[self.task].measures(
            self.predicted[~self.copied], self.ground_truth[~self.copied]
        )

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
        if self.untrained:
            return ["the net has taken no training step, so this is the score of its first weights"]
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
    """The net's measures, and those without which they would mislead."""
    name, _, value = spell(scored.measures).partition(" ")
    headline, comma, others = value.partition(",")
    lines = [
        f"test {name}: {headline} of {len(scored.labels):,} examples{comma}{others}",
        f"a guess that ignores the picture: {spell(scored.baseline_measures)}",
    ]
    if (clean := scored.measures_without_copies) and scored.copied is not None:
        lines.append(f"without the {scored.copied.sum():,} with copies in training: {spell(clean)}")
    elif scored.copied is not None and scored.copied.all():
        lines.append("every one has a copy in training, so this score means little")
    return lines


def baseline(data: Dataset, part: Part) -> Measures:
    """The measures on this part of a guess that is made from the training labels alone."""
    task = TASKS[data.task]
    return task.measures(
        np.broadcast_to(task.guess(data.train.labels), part.labels.shape), part.ground_truth
    )


def evaluate(net: Net | HasNet, data: Dataset | PathLike | None = None) -> Evaluation:
    """Score the test part of `data`, matching its classes to the net's by name.

    A name or path is loaded in the net's shape; if it has no test part, all of it is scored.
    A Run needs no data: it has its own.
    """
    data, net = getattr(net, "data", None) if data is None else data, as_net(net)
    if data is None:
        raise InputError("evaluate needs the data to score this net on")
    data = data if isinstance(data, Dataset) else load_for(net, data)
    task, test, names = TASKS[data.task], data.test, output_names(net)
    if data.task != net.task and (net.classes or net.columns):
        raise InputError(f"the net learned {net.task}, but this data's labels are {data.task}")
    if data.classes:
        present = [data.classes[i] for i in task.present(test.labels)]
        if strangers := [name for name in present if name not in names]:
            raise InputError(
                f"the net does not know the class {', '.join(map(repr, strangers[:5]))}; "
                f"it knows {', '.join(names[:20])}{', ...' * (len(names) > 20)}"
            )
        test = renumbered(data, test, names)
    labels = test.labels

    answers, sureness = [], []
    for _, scores in scores_in_turns(net, test.images):
        answers.append(answer := task.answers(outputs := net.loss.outputs(scores)))
        is_one_class = answer.ndim == 1
        sureness.append(as_probabilities(outputs).max(1) if is_one_class else np.ones(len(answer)))
    if (predicted := np.concatenate(answers)).size != labels.size:
        raise InputError(
            f"the net's answers are of shape {predicted.shape}, and these labels of {labels.shape}"
        )
    about = (data.task, baseline(data, data.test), test.files, test.copied, test.full_masks)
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
    progress: Progress = Reading.progress,
    options: LoadOptions | None = None,
) -> Dataset:
    """New data as the net expects it, with every example that can be scored in its test split."""
    height, width, channels = picture_shape(net)
    options = options or LoadOptions()
    if net.classes or net.columns:  # a hand-built net may be unsure of its task
        own = () if net.columns == ["label"] else tuple(net.columns or ())  # folders have none
        columns = options.column or own
        options = replace(options, task=options.task or net.task, column=columns)
    reading = Reading((height, width), channels, net.preparation, progress, options=options)
    reading.pixel_min = net.pixel_min
    reading.pixel_max = net.pixel_max
    reading.mask_values = net.mask_values
    reading.classes = output_names(net)
    data = read(source, reading)
    if not data.held_out:
        return data
    data.notes.append(f"{source} has no test part, so all of it is scored")
    return replace(data, test=joined(data.train, data.test))


def in_file_order(*parts: Part) -> Part:
    """The examples of all these splits, in the order in which a list of files is loaded."""
    every = reduce(joined, parts)
    places = [in_order(file) for file in every.files or []]
    if not places:  # arrays have no names to sort by
        return every
    return every.take(np.array(sorted(range(len(places)), key=places.__getitem__)))


def joined(a: Part, b: Part) -> Part:
    """The examples of both."""
    files = None if a.files is None or b.files is None else a.files + b.files
    full = None if a.full_masks is None else np.concatenate([a.ground_truth, b.ground_truth])
    images = np.concatenate([a.images, b.images])
    return Part(images, np.concatenate([a.labels, b.labels]), files, full_masks=full)
