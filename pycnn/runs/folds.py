"""Cross-validation: K more nets, each tested on one fold of the examples and trained on the rest.

Every example is tested once, so the mean of the K scores is surer than the score of one split.
The blocks of splitting.py are dealt to the folds in turn, which keeps groups and neighbours whole:

    files in order   111122223333444455551111222233334444555511112222333344445555
"""

from copy import deepcopy
from dataclasses import replace
from statistics import fmean, stdev

import numpy as np

from pycnn.datasets import Dataset, Part
from pycnn.datasets.dataset import classes_of, priorities
from pycnn.loops.evaluation import evaluate
from pycnn.runs.data import concatenate, with_validation_split
from pycnn.runs.recipe import Recipe
from pycnn.support import Array, InputError, require_whole
from pycnn.tasks import TASKS, Metrics, format_interval, format_metric
from pycnn.tasks.intervals import student_t
from pycnn.trainers import Trainer


def with_folds(data: Dataset, count: int, seen: Array) -> Dataset:
    """The data, with a fold for each example. A source's own test split stays out.

    Examples that the net of --from has `seen` are in no fold, and are always trained on.
    """
    require_whole("folds", count, least=2)

    def dealt(split: Part) -> Part:
        blocks = split.blocks
        if blocks is None:  # a random split, in which each example is a block
            classes = classes_of(split.labels)
            blocks = np.lexsort([priorities(classes, first=0), classes]).argsort()
        return replace(split, folds=np.where(data.related_to(seen, split), -1, blocks % count))

    data = replace(
        data, train=dealt(data.train), test=dealt(data.test) if data.held_out else data.test
    )
    if not all(_size_of(fold, data) for fold in range(count)):
        raise InputError(f"there are too few blocks or groups for {count} folds; give fewer")
    return data


def score_fold(
    fold: int, data: Dataset, recipe: Recipe, untrained: Trainer, progress: bool
) -> Metrics:
    """Train a copy of the net on the other folds, and score it on this one."""
    examples = concatenate(*_in_folds(data))
    examples = replace(examples, groups=examples.blocks, is_validation=None)
    is_test = np.asarray(examples.folds == fold)
    data = replace(data, train=examples.take(~is_test), test=examples.take(is_test))
    data = with_validation_split(data, untrained.net.trained_on)
    trainer = recipe.trainer_of_class(type(untrained), deepcopy(untrained.net))
    recipe.fit(trainer, data, progress=progress)
    return evaluate(trainer, data).measures


def fold_lines(folds: list[Metrics], data: Dataset) -> list[str]:
    """Each fold's main metric, and their mean, with its interval and the standard deviation."""
    task = TASKS[data.task]
    name = task.main_metric
    scores = [measures[name] for measures in folds]
    mean = fmean(scores)
    deviation = stdev(scores)
    error = student_t(len(folds) - 1) * deviation / len(folds) ** 0.5
    ends = [max(0, mean - error), min(mean + error, 1 if task.is_share else np.inf)]
    lines = [
        f"fold {i + 1}: {name} {format_metric(name, score, ends)} of {_size_of(i, data):,} examples"
        for i, score in enumerate(scores)
    ]
    summary = (
        f"mean of {len(folds)} folds: {name} {format_metric(name, mean, ends)} "
        f"(95% interval: {format_interval(name, ends)}), "
        f"standard deviation {format_metric(name, deviation, ends)}"
    )
    return [*lines, summary]


def _in_folds(data: Dataset) -> list[Part]:
    return [split for split in data._parts.values() if split.folds is not None]


def _size_of(fold: int, data: Dataset) -> int:
    return sum(np.sum(split.folds == fold) for split in _in_folds(data))
