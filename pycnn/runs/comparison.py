"""A fair comparison: for each seed, each candidate gets the same initial weights and batches."""

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import fields, replace
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from pycnn.datasets import Dataset
from pycnn.inference.evaluation import baseline
from pycnn.layers import Layer
from pycnn.runs.recipe import USUAL_NET, Recipe
from pycnn.runs.tuning import TUNED, with_defaults
from pycnn.support import DivergedError, InputError, require_one_of, require_whole
from pycnn.trainers import TRAINERS, Trainer
from pycnn.training.history import History
from pycnn.training.ranking import Candidate, Comparison
from pycnn.training.validation import bind_to_data, hold_back

SAME_FOR_ALL = ("epochs", "augment", "alternate", "smoothing")  # whatever suits one trainer best


def compare(
    data: Dataset,
    *,
    trainers: Sequence[str | type[Trainer]] = tuple(TUNED),
    rates: Sequence[float | None] = (None,),
    nets: Sequence[str | Sequence[Layer]] = (USUAL_NET,),
    seeds: int = 3,
    executor: Executor | None = None,
    on_run: Callable[[Candidate, int, int], None] | None = None,
    custom: Sequence[type] = (),
    **shared: Any,
) -> Comparison:
    """Train every combination of trainer, learning rate and net, with seeds 0 to `seeds` - 1.

    Among the `rates`, None is the trainer's default. `shared` takes the other options of `train`
    but those for the data, and patience. Runs go to `executor`, if there is one, and
    `on_run(candidate, runs_done, runs_in_all)` follows each.
    """
    if not isinstance(data, Dataset):
        raise InputError("compare takes a Dataset, such as datasets.load('mnist').limit(8000)")
    for name in shared:
        own = ("trainer", "net", "learning_rate", "seed", "patience")
        require_one_of("option", name, (f.name for f in fields(Recipe) if f.name not in own))
    require_whole("seeds", seeds)
    if any(isinstance(choices, str) or not len(choices) for choices in (trainers, rates, nets)):
        raise InputError("trainers, rates and nets must each be a list of one or more")
    data = replace(data, test=data.test.take(np.arange(0)))  # it steers nothing, so need not travel
    candidates, jobs = [], []
    for (i, net), trainer, rate in itertools.product(enumerate(nets), trainers, rates):
        recipe = Recipe(trainer=trainer, net=net, learning_rate=rate, **shared)
        recipe.require_valid()  # whatever is wrong should fail before the first run
        shared["source"] = recipe.trained_net(custom)  # loaded once
        recipe = replace(recipe, source=shared["source"]).for_task(data.task)
        built = recipe.build_net(data, custom)
        usual = with_defaults(replace(recipe, trainer="adam"), data, built)
        recipe = replace(recipe, **{name: getattr(usual, name) for name in SAME_FOR_ALL})
        recipe = with_defaults(recipe, data, built)
        bind_to_data(recipe.build_trainer(built).net, data)
        kind, rate = recipe.trainer_class().__name__, recipe.learning_rate or 0
        is_namesake = recipe.trainer_class() not in TRAINERS and kind.lower() in trainers
        net_name = Path(recipe.net).name if isinstance(recipe.net, str) else f"net {i + 1}"
        net_name = net_name if recipe.source is None else "trained net"
        varies = (
            (len(nets) > 1, net_name),
            (len(trainers) > 1, f"own {kind}" if is_namesake else kind),
            (len(rates) > 1, f"learning rate {rate:g}"),
        )
        name = ", ".join(word for wanted, word in varies if wanted) or kind
        candidates.append(Candidate(name, kind, net_name, rate, task=data.task))
        jobs += [(candidates[-1], replace(recipe, seed=seed)) for seed in range(seeds)]

    recipes = [recipe for _, recipe in jobs]
    spread = executor.map if executor else map
    outcomes = spread(_race, recipes, [data] * len(jobs), [custom] * len(jobs))
    for done, ((candidate, _), (history, diverged, seconds)) in enumerate(
        zip(jobs, outcomes, strict=True)
    ):
        candidate.histories.append(history)
        candidate.diverged += diverged
        candidate.seconds += seconds
        if on_run:
            on_run(candidate, done + 1, len(jobs))
    return Comparison(candidates, baseline(data, hold_back(data)[1]))


def _race(recipe: Recipe, data: Dataset, custom: Sequence[type]) -> tuple[History, bool, float]:
    """One run. All that it needs is in its arguments, so it can go to another machine."""
    history, began = History(), perf_counter()
    try:
        recipe.fit(recipe.build_trainer(recipe.build_net(data, custom)), data, history)
    except DivergedError:
        return history, True, perf_counter() - began
    return history, False, perf_counter() - began
