"""Cross-validation: K more nets, each tested on one fold of the examples and trained on the rest.

Every example is tested once, so the mean of the K scores is surer than the score of one split.
The blocks of splitting.py are dealt to the folds, which keeps groups and neighbours whole:

    files in order   111122223333444455551111222233334444555511112222333344445555
"""

from copy import deepcopy
from dataclasses import replace

import numpy as np

from pycnn.datasets.dataset import Dataset, Part, classes_of, priorities
from pycnn.loops.evaluation import evaluate
from pycnn.runs.data import concatenate, with_validation_split
from pycnn.runs.recipe import Recipe
from pycnn.support import Array, InputError, require_whole
from pycnn.tasks import TASKS, Metrics, format_interval, format_metric
from pycnn.tasks.intervals import interval
from pycnn.trainers import Trainer


def with_folds(data: Dataset, count: int, seen: Array) -> Dataset:
    """The data, with a fold for each example. A source's own test split stays out.

    Examples that the net of --from has `seen` are in no fold, and are always trained on.
    """
    require_whole("folds", count, least=2)

    splits = {"train": data.train, "test": data.test} if data.held_out else {"train": data.train}
    blocks = [np.where(data.related_to(seen, s), -1, _blocks_of(s)) for s in splits.values()]

    # Each block in turn goes to the fold that is the smallest so far.
    fold_of = []
    sizes = np.zeros(count)
    for size in np.bincount(np.concatenate(blocks) + 1)[1:]:
        fold_of.append(sizes.argmin())
        sizes[fold_of[-1]] += size
    if not sizes.all():
        raise InputError(f"there are too few blocks or groups for {count} folds; give fewer")
    for name, numbers in zip(splits, blocks, strict=True):
        splits[name] = replace(splits[name], folds=np.take([*fold_of, -1], numbers))
    return replace(data, **splits)  # type: ignore[arg-type]


def _blocks_of(split: Part) -> Array:
    """Each example's block. In a random split each is a block, shuffled within its class."""
    if split.blocks is not None:
        return split.blocks
    classes = classes_of(split.labels)
    return np.lexsort([priorities(classes, first=0), classes]).argsort()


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
    scores = np.array([measures[name] for measures in folds])
    mean = scores.mean()
    deviation = scores.std(ddof=1)
    sizes = np.bincount(np.concatenate([split.folds for split in _in_folds(data)]) + 1)[1:]
    without_each = (scores.sum() - scores) / (len(folds) - 1)
    ends = interval(mean, without_each, sizes.sum(), task.is_share)
    lines = [
        f"fold {i + 1}: {name} {format_metric(name, score, ends)} of {sizes[i]:,} examples"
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
