"""`train` and `resume`: from options to a finished run. The commands are these two calls."""

from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from pycnn.datasets import Dataset
from pycnn.datasets.tree import RUN_FILES, expanded
from pycnn.layers import Layer
from pycnn.runs import folder
from pycnn.runs.advice import opening_notes
from pycnn.runs.outputs import name_of, numbered, require_free
from pycnn.runs.recipe import AUGMENTS, USUAL_NET, Recipe
from pycnn.runs.record import hashes_of, new_record, read_checkpoint, read_record
from pycnn.runs.recorded import data_to_resume, with_splits
from pycnn.runs.run import Run
from pycnn.runs.source import DATA_OPTIONS, load_data
from pycnn.runs.tuning import with_defaults
from pycnn.support import InputError, PathLike, require_one_of, warn
from pycnn.tasks import TASKS
from pycnn.trainers import Trainer
from pycnn.training.logbook import Step
from pycnn.training.progress import LoadingBars, say
from pycnn.training.validation import bind_to_data, validation_split

NEXT_FREE = Path("runs", "DATA-TRAINER-N")  # as `out`, this very object asks for a numbered folder

_last_run: Run | None = None


def train(
    data: Dataset | PathLike,
    *,
    net: str | Sequence[Layer] = USUAL_NET,
    trainer: str | type[Trainer] = "adam",
    out: PathLike | None = None,
    force: bool = False,
    custom: Sequence[type] = (),
    progress: bool = True,
    on_start: Callable[[Run], None] | None = None,
    on_step: Callable[[Step], None] | None = None,
    **options: Any,
) -> Run:
    """Train a net on a data set's name, a path or a Dataset, as `pycnn train` does.

    `net` is a preset's name or a list of hidden layers; by default, the preset that suits the
    task. The `options` are the command's flags:

        source, fine_tune, whole                    a trained net to start from (--from)
        epochs, patience, batch_size, augment       the loop; augment may be a function
        learning_rate, schedule, warmup             the size of the steps
        l1_decay, l2_decay, weight_decay, settings  the trainer; settings is a dict (--set)
        loss, smoothing, balance, init, seed, fast  the net; loss may be a Loss
        size, gray, limit                           the images
        task, labels, column, val, test, ignore     what the data is
        group, split                                how it is split

    A run folder is written only if `out` names one; with `force`, in place of an earlier run.
    `on_start(run)` is called before the first step, and `on_step` as by `fit`.
    After Ctrl-C, the error's `run` has what was learned.

    >>> run = train("mnist", net="linear", limit=1000, epochs=3, progress=False)
    >>> run.test_accuracy > 0.8
    True
    """
    global _last_run
    for name in options:
        require_one_of("option", name, [*(f.name for f in fields(Recipe)), *DATA_OPTIONS])
    for_data = {name: options.pop(name) for name in DATA_OPTIONS if name in options}
    asked = Recipe(net=net, trainer=trainer, **options)
    asked.require_valid()
    place = out if out is None or out is NEXT_FREE else expanded(out)
    if place:
        require_free([Path(place, name) for name in RUN_FILES], force)

    trained = asked.trained_net(custom)
    with closing(LoadingBars(progress)) as loading:
        source, loaded = load_data(data, trained, loading, **for_data)
        loaded = with_splits(loaded, trained, asked.source, loading)
    if not source.task:
        TASKS[loaded.task].require_trainable(loaded.train.labels)

    recipe = asked.for_task(loaded.task)
    built = replace(recipe, source=trained).build_net(loaded, custom)
    recipe = with_defaults(recipe, loaded, built)
    built.loss = recipe.loss_for(loaded, built.loss)
    stepper = recipe.build_trainer(built)
    bind_to_data(built, loaded)
    built.footprint.piece_size(min(stepper.batch_size, len(validation_split(loaded)[0])), True)
    if place and any(map(callable, [recipe.augment, *recipe.settings.values()])):
        warn("a run folder cannot hold a function, so this run cannot be resumed")
    loaded = replace(loaded, notes=[*loaded.notes, *opening_notes(asked, recipe, loaded)])

    about_data = asdict(source) | hashes_of(loaded) | {"task": loaded.task, "split": loaded.split}
    about_data |= {"inherited": len(built.trained_on), "table": loaded._table}
    _last_run = run = Run(new_record(about_data, recipe, stepper), loaded, stepper, _recipe=recipe)
    if place is NEXT_FREE:
        places = numbered(name_of(source.data, type(stepper).__name__))
        run.folder = folder.create(places, run.write)
    elif place and (place := Path(place)).exists():
        run.folder = folder.use_existing(place, run.write, force)
    elif place:
        run.folder = folder.create([place], run.write)
    with folder.only_writer(run.folder) if run.folder else nullcontext():
        if on_start:
            on_start(run)
        elif progress:
            say(*(f"note: {text}" for text in loaded.notes), describe_data(loaded))
        run.finish(on_step, progress)
    return run


def last_run() -> Run | None:
    """The latest Run that `train` began in this process, however it ended."""
    return _last_run


def resume(
    place: Path,
    moved: str | None,
    custom: Sequence[type],
    progress: bool,
    on_start: Callable[[Run], None],
    on_step: Callable[[Step], None],
) -> Run:
    """Finish a run from its checkpoint. `moved` is where its data is now."""
    if not (place / "checkpoint.npz").is_file():
        raise InputError(f"{place} is not a run folder: it has no checkpoint.npz")
    with folder.only_writer(place):
        if (read_record(place) or {}).get("status") == "diverged":
            raise InputError(f"{place} diverged, and would again; start anew with a lower --lr")
        trainer, history, record, is_validation = read_checkpoint(place / "checkpoint.npz", custom)
        if record["augment"] not in (None, *AUGMENTS):
            raise InputError(f"{place} cannot be resumed: it was augmented by a function")
        with closing(LoadingBars(progress)) as loading:
            found_at, data = data_to_resume(place, record, trainer.net, moved, loading)
        data = replace(data, train=replace(data.train, is_validation=is_validation))
        bind_to_data(trainer.net, data)
        run = Run(record | {"data": found_at}, data, trainer, history, place)
        on_start(run)
        run.finish(on_step, progress)
    return run


def describe_data(data: Dataset) -> str:
    """The sizes of the parts, and the labels, by which a misread folder gives itself away."""
    (training, held_back), names = validation_split(data), data.classes or data.columns or []
    kind = f"with {data.task} as labels"
    if data.classes:
        kind = f"in {len(names)} {data.task}"
    if data.classes and TASKS[data.task].is_per_pixel:
        kind = f"with masks of {len(names)} classes"
    listed = ", ".join(names)
    if data.task == "classes":
        labels = np.concatenate([part.labels for part in data._parts.values()])
        counts = np.bincount(labels, minlength=len(names))
        listed = ", ".join(f"{name} ({n:,})" for name, n in zip(names, counts, strict=True))
    return (
        f"data: {len(training):,} to train, {len(data.val or held_back):,} to validate and "
        f"{len(data.test):,} to test, {kind}"
    ) + f": {listed}" * bool(names)
