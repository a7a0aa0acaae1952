"""Scoring a net on held-out examples: after each epoch, and on the test split at the end."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pycnn.datasets import Dataset, Part, read
from pycnn.datasets.context import LoadOptions, Progress
from pycnn.loops.prediction import MAX_NUMBERS, load_context_for, output_names
from pycnn.net.net import HasNet, Net, as_net
from pycnn.support import Array, DivergedError, InputError, PathLike, format_table, visible
from pycnn.tasks import TASKS, Metrics, Task, format_interval, format_metric, intervals, spell
from pycnn.tasks.base import defined
from pycnn.trainers import Trainer


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A net's predictions for some examples, beside their labels."""

    task: Task
    classes: list[str]  # the net's classes, tags or columns; labels and predictions count in these
    images: Array
    files: list[str] | None
    labels: Array
    predicted: Array
    probabilities: Array  # (N, classes or tags); all 1 in the other tasks
    split: Part  # what was scored; its masks are at their own size
    baseline_measures: Metrics
    notes: list[str]  # what the metrics alone would hide
    is_training_score: bool  # whether the net was trained on all of the examples

    @cached_property
    def measures(self) -> Metrics:
        """The task's metrics by name, the main one first."""
        return self.task.measures(self.predicted, self.split.ground_truth, self.probabilities)

    @cached_property
    def by_class(self) -> dict[str, Metrics]:
        """The metrics of each class, tag or column. One that is undefined is None."""
        columns = self.task.by_class(self.predicted, self.split.ground_truth, self.probabilities)
        return {
            name: {metric: defined(values[i]) for metric, values in columns.items()}
            for i, name in enumerate(self.classes)
            if columns
        }

    @cached_property
    def without_each_block(self) -> Array:
        """The main metric, with one block or group of the examples left out at a time."""
        fractions = self.task.fractions(self.predicted, self.split.ground_truth)
        blocks = self.split.blocks
        return intervals.jackknife(
            fractions, np.arange(len(fractions)) if blocks is None else blocks
        )

    @cached_property
    def interval(self) -> intervals.Interval:
        """The two ends of the main metric's 95% interval. None if the examples are one group."""
        score = self.measures[self.task.main_metric]
        return intervals.interval(
            score, self.without_each_block, len(self.labels), self.task.is_share
        )

    @property
    def accuracy(self) -> float:
        """The share of examples or of pixels that is right, from 0 to 1; NaN without classes."""
        return float(self.measures.get("accuracy", math.nan))

    @property
    def confusion(self) -> Array:
        """Counts by [true class, predicted class]."""
        return self.task.confusion(self.predicted, self.split.ground_truth, len(self.classes))

    @property
    def per_class(self) -> Metrics:
        """The recall of each class that has examples."""
        rows = enumerate(self.confusion)
        return {self.classes[i]: float(row[i] / row.sum()) for i, row in rows if row.any()}

    def examples(self) -> Array:
        """The first image of each class; in the other tasks, the first eight images."""
        if self.labels.ndim > 1:
            return self.images[:8]
        return self.images[np.unique(self.labels, return_index=True)[1]]

    def mistakes(self) -> Array:
        """The indices of the wrong predictions: the worst first, and then the most confident."""
        errors = self.task.errors(self.predicted, self.labels)
        tie_breakers = [-self.probabilities.max(axis=1)] if self.task.name == "classes" else []
        return np.lexsort([*tie_breakers, -errors])[: np.count_nonzero(errors)]

    def captions(self, i: int) -> list[str]:
        """Lines on example i: its file; and its label and prediction, unless they are images."""
        label = self.task.caption(self.labels[i], self.classes) or "nothing"
        predicted = self.task.caption(self.predicted[i], self.classes) or "nothing"
        if self.task.name == "classes":
            predicted += f" ({self.probabilities[i].max():.0%})"
        name = self.files[i] if self.files else f"example {i}"
        if self.task.is_per_pixel:
            return [name]
        return [name, f"label: {label}", f"predicted: {predicted}"]

    def rows(self) -> list[list[str]]:
        """`by_class` as text, under a header. It omits names that are never true or predicted."""
        # Each column of numbers has its own scale, so one interval cannot give their digits.
        ends = self.interval if self.task.is_share else None
        rows = []
        for name, metrics in self.by_class.items():
            if metrics.get("count") != 0 or metrics["precision"] is not None:
                rows.append([name, *(format_metric(*item, ends) for item in metrics.items())])
        return [[self.task.unit, *metrics], *rows] if self.by_class else []

    def table(self) -> str:
        """A line for each class, tag or column."""
        return format_table(self.rows())

    def main_score_line(self) -> str:
        """The main metric, with its interval."""
        name = self.task.main_metric
        split = "training" if self.is_training_score else "test"
        return (
            f"{split} {name}: {format_metric(name, self.measures[name], self.interval)} of "
            f"{len(self.labels):,} examples (95% interval: {format_interval(name, self.interval)})"
        )

    def score_lines(self) -> list[str]:
        """The net's metrics, and the baseline's."""
        return [
            self.main_score_line(),
            f"all metrics: {spell(self.measures, self.interval)}",
            f"baseline, with no net: {spell(self.baseline_measures, self.interval)}",
        ]

    def __repr__(self) -> str:
        return visible(f"<Evaluation: {'; '.join(self.score_lines() + self.notes)}>")


def evaluate(net: Net | HasNet, data: Dataset | Part | PathLike | None = None) -> Evaluation:
    """Score the test split of `data`, less what the net was trained on. Classes match by name.

    A name or a path is loaded in the net's shape; if it has no test split, all of it is scored.
    A Part is scored as it is given. A Run needs no data, as it has its own.
    """
    if data is None:
        data = getattr(net, "data", None)
    net = as_net(net)
    if data is None:
        raise InputError("evaluate needs the data to score this net on")
    if isinstance(data, Part):
        data = Dataset(data, data, net.classes, task=net.task, split="random")
    elif not isinstance(data, Dataset):
        data = load_for(net, data, None, LoadOptions())
    if data.task != net.task and (net.classes or net.columns):
        raise InputError(f"the net learned {net.task}, but this data's labels are {data.task}")

    task = TASKS[data.task]
    test, note = leave_out_seen(net, data, data.test, "test")
    is_training_score = bool(note) and test is data.test
    baseline_metrics = baseline(data, test)
    names = output_names(net)
    test = _match_names(data, test, names)

    predictions = []
    probabilities = []
    for _, logits in _logits_in_batches(net, test.images):
        outputs = net.loss.outputs(logits)
        predictions.append(task.predictions(outputs))
        probabilities.append(task.probabilities(outputs))
    predicted = np.concatenate(predictions)
    if predicted.size != test.labels.size:
        raise InputError(
            f"the net's predictions have the shape {predicted.shape}, "
            f"but these labels have {test.labels.shape}"
        )
    predicted = predicted.reshape(test.labels.shape)

    notes = [note] if note else []
    if net.steps == 0:
        notes.append("the net has taken no training step, so this is its initial weights' score")
    elif np.ptp(test.labels, axis=0).any() and not np.ptp(predicted, axis=0).any():
        what = "class" if "accuracy" in baseline_metrics else "label"
        notes.append(
            f"the net predicts one {what}, {task.caption(predicted[0], names)!r}, for "
            "everything; 'pycnn show' draws vitals.png, to see if its steps are huge or vanish"
        )
    return Evaluation(
        task,
        names,
        test.images,
        test.files,
        test.labels,
        predicted,
        np.concatenate(probabilities),
        test,
        baseline_metrics,
        notes,
        is_training_score,
    )


def validate(trainer: Trainer, split: Part, task: str) -> Metrics:
    """The net's `val_loss` on these examples, and the task's metrics, such as `val_accuracy`."""
    net = trainer.net
    losses = []
    predictions = []
    with np.errstate(over="ignore", invalid="ignore"):
        for batch, logits in _logits_in_batches(net, split.images):
            targets = net.as_targets(split.labels[batch], len(logits))
            losses.append(net.loss.loss(logits, targets)[0])
            outputs = net.loss.outputs(logits)
            predictions.append(TASKS[task].predictions(outputs if np.ndim(outputs) > 1 else logits))
        metrics = {"loss": float(np.concatenate(losses).mean())}
    are_finite = (np.isfinite(param.value).all() for param in net.params if not param.frozen)
    if not (math.isfinite(metrics["loss"]) and all(are_finite)):
        trainer.states.clear()  # the momentum that caused it would cause it again
        raise DivergedError(trainer.t)
    predicted = np.concatenate(predictions)
    if predicted.size == split.labels.size:  # a user's own loss may take labels of any shape
        metrics |= TASKS[task].metrics(predicted.reshape(split.labels.shape), split.ground_truth)
    return {f"val_{name}": value for name, value in metrics.items()}


def _logits_in_batches(net: Net, images: Array) -> Iterator[tuple[slice, Array]]:
    """Not all at once, since the logits of a mask take far more memory than its image."""
    size = max(1, MAX_NUMBERS // math.prod(net.shapes[-1]))
    for start in range(0, len(images), size):
        batch = slice(start, start + size)
        yield batch, net.scores(images[batch])


def baseline(data: Dataset, split: Part) -> Metrics:
    """The metrics, on one of the data's splits, of the best predictions that need no net."""
    return TASKS[data.task].baseline(data.train.labels, split.images, split.ground_truth)


def leave_out_seen(net: Net, data: Dataset, split: Part, name: str) -> tuple[Part, str | None]:
    """A split without the examples that the net was trained on, and a note if there are any."""
    trained_on = net.trained_on
    if data.split == "random":  # which is meant to show what a leak within the data does
        trained_on = trained_on[~np.isin(trained_on, data.train._arrays.get("hashes", ()))]
    is_seen = data.related_to(trained_on, split)
    if not is_seen.any():
        return split, None
    if is_seen.all():
        return split, f"the net was trained on every {name} example, so this is a training score"
    return split.take(~is_seen), (
        f"{is_seen.sum():,} of the {len(split):,} {name} examples are left out, "
        "as the net was trained on them, on copies, or on others of their group"
    )


def _match_names(data: Dataset, split: Part, names: list[str]) -> Part:
    """The split, with its classes, tags or columns in the order of the net's `names`."""
    if data.columns and set(data.columns) == set(names):
        return replace(split, labels=split.labels[:, [*map(data.columns.index, names)]])
    if not data.classes:
        return split
    present = [data.classes[i] for i in TASKS[data.task].present(split.labels)]
    unknown = [name for name in present if name not in names]
    if unknown:
        more = ", ..." if len(names) > 20 else ""
        raise InputError(
            f"the net does not know the class {', '.join(map(repr, unknown[:5]))}; "
            f"it knows {', '.join(names[:20])}{more}"
        )
    return renumber(data, split, names)


def renumber(data: Dataset, split: Part, names: list[str]) -> Part:
    """A split of the data, with labels that count in these names and not in the data's own."""
    task = TASKS[data.task]
    places = [names.index(name) if name in names else -1 for name in data.classes or []]
    split = replace(split, labels=task.renumbered(split.labels, places, len(names)))
    if split.full_masks is None:
        return split
    return replace(split, full_masks=task.renumbered(split.full_masks, places, len(names)))


def load_for(net: Net, path: PathLike, progress: Progress | None, options: LoadOptions) -> Dataset:
    """New data as the net expects it, with every example that can be scored in its test split."""
    if net.classes or net.columns:  # a net that was trained by hand may not know its task
        options = replace(options, task=options.task or net.task)
    if net.columns and net.columns != ["label"]:  # that is the name where there was no table
        options = replace(options, column=options.column or tuple(net.columns))
    data = read(path, replace(load_context_for(net, progress), options=options))
    if data.held_out:
        data.notes.append(f"{path} has no test split, so all of it is scored")
    return data
