"""A fair comparison: for each seed, every candidate gets the same initial weights and batches."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, fields, replace
from itertools import product, repeat
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from pycnn.datasets import Dataset
from pycnn.layers import Layer
from pycnn.loops.evaluation import baseline, evaluate
from pycnn.loops.history import History
from pycnn.loops.preparing import split_off_validation
from pycnn.runs.defaults import with_defaults, with_net
from pycnn.runs.ranking import Row, ranked
from pycnn.runs.recipe import Recipe
from pycnn.support import (
    Array,
    DivergedError,
    InputError,
    format_table,
    require_one_of,
    require_whole,
)
from pycnn.tasks import TASKS, Metrics, Task, format_interval, format_metric
from pycnn.tasks.intervals import interval, margin
from pycnn.trainers import BY_NAME, TRAINERS, Trainer

NOT_SHARED = ("trainer", "net", "learning_rate", "seed", "patience")  # options of `train`
AS_FOR_ADAM = ("epochs", "augment", "alternate", "smoothing")  # whatever suits one trainer best


@dataclass
class Candidate:
    """One trainer, learning rate and net, and how it did with each seed."""

    name: str
    trainer: str
    net: str
    learning_rate: float
    histories: list[History] = field(default_factory=list, repr=False)  # one for each seed
    diverged: int = 0  # with how many seeds
    seconds: float = 0  # for all of them
    # For each seed, the validation score without each block; see tasks/intervals.py.
    jackknives: list[Array] = field(default_factory=list, repr=False)

    def result(self, metric: str) -> dict[str, Any]:
        """Its row of the ranking: means over the seeds. `spread` is the standard deviation."""
        seeds = len(self.histories)
        row = {key: getattr(self, key) for key in ("name", "trainer", "net", "learning_rate")}
        row |= dict.fromkeys([metric, "spread", "val_loss"])
        if not self.diverged:
            scores = np.array([history.last(metric) for history in self.histories])
            losses = np.array([history.last("val_loss") for history in self.histories])
            row[metric] = float(scores.mean())
            row["spread"] = float(scores.std(ddof=1)) if seeds > 1 else None
            row["val_loss"] = float(losses.mean())
        return row | {"diverged": self.diverged, "seeds": seeds, "seconds": self.seconds / seeds}


@dataclass
class Comparison:
    """What `compare` returns."""

    candidates: list[Candidate]  # in the order in which they were given
    task: Task
    baseline_measures: Metrics  # on the validation split
    examples: int  # in that split

    def ranking(self) -> list[dict[str, Any]]:
        """The candidates' results: the best in validation first, and any that diverged last.

        Candidates tie if the 95% interval of their difference, on the same examples, contains 0.
        Those that tie are ranked by their validation loss.
        """
        task = self.task
        metric = f"val_{task.main_metric}"
        rows = []
        jackknives = {}
        for candidate in self.candidates:
            row: Row = candidate.result(metric) | {"interval": None}
            rows.append(row)
            if not candidate.diverged:
                mean = jackknives[id(row)] = np.mean(candidate.jackknives, axis=0)
                row["interval"] = interval(row[metric], mean, self.examples, task.is_share)

        def is_tie(a: Row, b: Row) -> bool:
            if b["diverged"]:
                return False
            error = margin(jackknives[id(a)] - jackknives[id(b)])
            return not abs(a[metric] - b[metric]) > error  # an error of NaN is a tie

        sign = 1 if task.lower_is_better else -1
        rows.sort(key=lambda row: (row["diverged"], sign * (row[metric] or 0)))
        return ranked(rows, is_tie)

    def table(self) -> str:
        """The ranking as text."""
        name = self.task.main_metric
        header = ["learning rate", f"val {name}", "95% interval", "std", "val loss", "seconds"]
        lines = [["rank", "name", *header, "tie"]]
        ranking = self.ranking()
        for row in ranking:
            ends = row["interval"]
            scores = [f"diverged {row['diverged']}/{row['seeds']}", "", "", ""]
            if not row["diverged"]:
                score = format_metric(name, row[f"val_{name}"], ends)
                std = "" if row["spread"] is None else format_metric(name, row["spread"], ends)
                scores = [score, format_interval(name, ends), std, f"{row['val_loss']:.4g}"]
            cells = [f"{row['learning_rate']:g}", *scores, f"{row['seconds']:.1f}"]
            lines.append([str(row["rank"]), row["name"], *cells, row["tie"] or ""])
        without_net = format_metric(name, self.baseline_measures[name], ranking[0]["interval"])
        return format_table([*lines, ["", "baseline", "", without_net, *[""] * 5]], left=2)

    __repr__ = table


def compare(
    data: Dataset,
    *,
    trainers: Sequence[str | type[Trainer]] = tuple(BY_NAME),
    rates: Sequence[float | None] = (None,),
    nets: Sequence[str | Sequence[Layer] | None] = (None,),
    seeds: int = 3,
    executor: Executor | None = None,
    on_run: Callable[[Candidate, int, int], None] | None = None,
    custom: Sequence[type] = (),
    **shared: Any,
) -> Comparison:
    """Train every combination of trainer, learning rate and net, with seeds 0 to `seeds` - 1.

    Among the `rates` and the `nets`, None is the default. `shared` takes the other options of
    `train`, except `patience` and those for the data. The runs go to `executor`, if there is one.
    `on_run(candidate, runs_done, runs_in_all)` is called after each.
    """
    if not isinstance(data, Dataset):
        raise InputError("compare takes a Dataset, such as datasets.load('mnist').limit(8000)")
    for name in shared:
        require_one_of("option", name, (f.name for f in fields(Recipe) if f.name not in NOT_SHARED))
    require_whole("seeds", seeds)
    if any(isinstance(choices, str) or not len(choices) for choices in (trainers, rates, nets)):
        raise InputError("trainers, rates and nets must each be a list of one or more")
    data = replace(data, test=data.test.take(np.arange(0)))  # unused, so no worker needs a copy
    shared["source"] = Recipe(**shared).trained_net(custom)  # loaded once

    # Set up every candidate first, so that whatever is wrong fails before the first run.
    candidates = []
    recipes = []
    for (number, net), trainer, rate in product(enumerate(nets, 1), trainers, rates):
        asked = Recipe(trainer=trainer, net=net, learning_rate=rate, **shared)
        recipe = _complete(asked, data, custom)
        kind = recipe.trainer_class().__name__
        net_name = Path(recipe.net).name if isinstance(recipe.net, str) else f"net {number}"
        if recipe.source:
            net_name = "trained net"
        words = []  # a candidate is named for what varies
        if len(nets) > 1:
            words.append(net_name)
        if len(trainers) > 1:
            is_namesake = recipe.trainer_class() not in TRAINERS and kind.lower() in trainers
            words.append(f"own {kind}" if is_namesake else kind)
        if len(rates) > 1:
            words.append(f"learning rate {recipe.learning_rate:g}")
        name = ", ".join(words) or kind
        candidates.append(Candidate(name, kind, net_name, recipe.learning_rate or 0))
        recipes += [replace(recipe, seed=seed) for seed in range(seeds)]

    run_all = executor.map if executor else map
    outcomes = run_all(_train, recipes, repeat(data, len(recipes)), repeat(custom, len(recipes)))
    for i, (history, jackknife, seconds) in enumerate(outcomes):
        candidate = candidates[i // seeds]
        candidate.histories.append(history)
        if jackknife is None:
            candidate.diverged += 1
        else:
            candidate.jackknives.append(jackknife)
        candidate.seconds += seconds
        if on_run:
            on_run(candidate, i + 1, len(recipes))
    _, validation = split_off_validation(data)
    return Comparison(candidates, TASKS[data.task], baseline(data, validation), len(validation))


def _complete(recipe: Recipe, data: Dataset, custom: Sequence[type]) -> Recipe:
    """The recipe, checked and with its defaults. Those that decide the batches are Adam's."""
    recipe.require_valid()
    recipe = with_net(recipe, data.task)
    net = recipe.build_net(data, custom)
    for_adam = with_defaults(replace(recipe, trainer="adam"), data, net)
    recipe = replace(recipe, **{name: getattr(for_adam, name) for name in AS_FOR_ADAM})
    recipe = with_defaults(recipe, data, net)
    recipe.build_trainer(net, data)
    return recipe


def _train(
    recipe: Recipe, data: Dataset, custom: Sequence[type]
) -> tuple[History, Array | None, float]:
    """One run's history, its jackknife unless it diverged, and its seconds.

    It can run on another machine.
    """
    history = History()
    began = perf_counter()
    try:
        trainer = recipe.build_trainer(recipe.build_net(data, custom), data)
        recipe.fit(trainer, data, history=history)
    except DivergedError:
        return history, None, perf_counter() - began
    seconds = perf_counter() - began
    _, validation = split_off_validation(data)
    return history, evaluate(trainer, validation).without_each_block, seconds
