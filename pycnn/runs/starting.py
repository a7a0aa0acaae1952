"""Starting a run, or resuming one: its options, its data, its net and its folder.

Then `Run.finish` trains it, by calling `fit` in loops/fitting.py.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from pycnn.datasets import Dataset
from pycnn.datasets.listing import RUN_FILES, expanded
from pycnn.loops.callbacks import Step
from pycnn.loops.preparing import bind_to_data
from pycnn.runs import outputs, record
from pycnn.runs.advice import describe_data, opening_notes
from pycnn.runs.choosing import NetChoice
from pycnn.runs.data import DATA_OPTIONS, load_data
from pycnn.runs.defaults import with_defaults, with_net
from pycnn.runs.folds import with_folds
from pycnn.runs.recipe import AUGMENTS, Recipe
from pycnn.runs.reloading import data_to_resume, with_splits
from pycnn.runs.run import Run
from pycnn.support import InputError, PathLike, require_one_of, warn
from pycnn.support.progress import LoadingBars, say
from pycnn.tasks import TASKS

_last_run: Run | None = None


def train(
    data: Dataset | PathLike,
    *,
    progress: bool = True,
    on_step: Callable[[Step], None] | None = None,
    **options: Any,
) -> Run:
    """Train a net on a data set's name, a path or a Dataset, as `pycnn train` does.

    The `options` are the command's flags:

        net                                         a preset's name or a list of hidden layers
        source, fine_tune                           a trained net to start from (--from); by
                                                    default, photos start from "resnet18"
        trainer                                     a name or a class; by default "adam"
        epochs, patience, batch_size, augment       the loop; augment may be a function
        learning_rate, schedule, warmup             the size of the steps
        l1_decay, l2_decay, weight_decay, settings  the trainer; settings is a dict (--set)
        loss, smoothing, balance, init, seed, fast  the net; loss may be a Loss
        size, gray, crop, whole, limit              the images
        task, labels, column, val, test, ignore     what the data is
        group, split, folds                         how it is split
        out, force                                  the run folder; without `out`, none is written

    `on_step` is as for `fit`. After Ctrl-C, the error's `run` has what was learned.

    >>> run = train("mnist", net="linear", limit=1000, epochs=3, progress=False)
    >>> run.test_accuracy > 0.8
    True
    """
    with new_run(data, progress, **options) as run:
        if progress:
            say(*(f"note: {text}" for text in run.data.notes), describe_data(run.data))
        run.finish(on_step, progress)
    return run


def last_run() -> Run | None:
    """The latest Run that `train` began in this process, however it ended."""
    return _last_run


@contextmanager
def new_run(
    data_or_path: Dataset | PathLike,
    /,
    progress: bool,
    out: PathLike | None = None,
    force: bool = False,
    custom: Sequence[type] = (),
    needs_folder: bool = False,
    folds: int | None = None,
    **options: Any,
) -> Iterator[Run]:
    """A run that is ready for its first epoch. Its folder is locked until the block ends.

    Without `out`, a run that `needs_folder` gets the next free runs/DATA-TRAINER-N.
    """
    global _last_run

    # 1. Refuse what can be seen to be wrong before the data is loaded, which may be slow.
    for name in options:
        require_one_of("option", name, [*Recipe.__dataclass_fields__, *DATA_OPTIONS])
    given = {name: options.pop(name) for name in DATA_OPTIONS if name in options}
    asked = Recipe(**options)
    asked.require_valid()
    if given.get("crop") and given.get("whole"):
        raise InputError("--crop and --whole contradict each other; give one")
    folder = expanded(out) if out else None
    outputs.require_free_in(folder, RUN_FILES, force)

    # 2. Load the net to start from, if one is named. Load the data, which decides the net if none
    # is, and settle the three splits.
    trained = asked.trained_net(custom)
    choice = NetChoice(replace(asked, source=trained), given)
    if isinstance(data_or_path, Dataset):
        choice.look_at(data_or_path)
    with closing(LoadingBars(progress)) as bars:
        data_options, data = load_data(data_or_path, trained, bars, choice.size_for, **given)
        data = with_splits(data, trained, asked.source, bars)
    if not data_options.task:
        TASKS[data.task].require_trainable(data.train.labels)

    # 3. Build the net, fill in the defaults that suit it and the data, and build the trainer.
    recipe = with_net(choice.recipe, data.task)
    net = recipe.build_net(data, custom)
    recipe = with_defaults(recipe, data, net)
    trainer = recipe.build_trainer(net, data)
    data = replace(data, notes=opening_notes(asked, recipe, data) + data.notes)
    if recipe.source:  # the record names it
        recipe = replace(recipe, source=asked.source or "resnet18")
    if folds is not None:
        data = with_folds(data, folds, net.trained_on)
    run = Run(record.new_record(data_options, data, recipe, trainer), recipe, data, trainer)
    run.record["folds"] = [None] * (folds or 0)  # each fold's metrics, once it has them
    _last_run = run
    if not (folder or needs_folder):
        yield run
        return

    # 4. Claim a folder, and write the first checkpoint there.
    if any(map(callable, [recipe.augment, *recipe.settings.values()])):
        warn("a run folder cannot hold a function, so this run cannot be resumed")
    name = outputs.folder_name(data_options.data, type(trainer).__name__)
    with outputs.claim(folder, name, RUN_FILES, force) as folder:
        run.write_anew(folder)
        yield run


@contextmanager
def resumed_run(
    folder: Path, progress: bool, moved_data: str | None, custom: Sequence[type]
) -> Iterator[Run]:
    """The run in a folder, as its checkpoint left it. The folder is locked until the block ends."""
    checkpoint = folder / "checkpoint.npz"
    if not checkpoint.is_file():
        raise InputError(f"{folder} is not a run folder: it has no checkpoint.npz")
    with outputs.lock(folder):
        if record.read_record(folder).get("status") == "diverged":
            raise InputError(f"{folder} diverged, and would again; start anew with a lower --lr")
        saved, recipe, trainer, history = record.read_checkpoint(checkpoint, custom)
        if recipe.augment not in (None, *AUGMENTS):
            raise InputError(f"{folder} cannot be resumed: it was augmented by a function")
        with closing(LoadingBars(progress)) as bars:
            saved["data"], data = data_to_resume(folder, saved, trainer.net, moved_data, bars)
        bind_to_data(trainer.net, data)
        yield Run(saved, recipe, data, trainer, history, folder)
