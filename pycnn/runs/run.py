"""A Run: training that keeps its folder up to date, so that it can be stopped at any moment."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any

from pycnn.datasets import Dataset
from pycnn.datasets.catalog import known_name
from pycnn.datasets.listing import RUN_FILES
from pycnn.datasets.splitting import files_csv
from pycnn.loops.callbacks import Callback, Step
from pycnn.loops.evaluation import evaluate
from pycnn.loops.history import History
from pycnn.loops.preparing import with_features
from pycnn.models.modelfile import save
from pycnn.net import Net
from pycnn.runs.advice import closing_notes
from pycnn.runs.folds import fold_lines, score_fold
from pycnn.runs.recipe import Recipe
from pycnn.runs.record import FILE_LIST, Record, scores_of, title_of, write_checkpoint, write_record
from pycnn.support import DivergedError, InputError, uninterrupted, visible, warn, write_file
from pycnn.tasks import TASKS, Metrics
from pycnn.tasks.intervals import Interval
from pycnn.trainers import Trainer

# A long history or a large net is slow to save. So after a checkpoint, the next one waits this
# many seconds for each row and for each parameter, and saving stays a small share of the time.
WAIT_PER_ROW = 1e-4
WAIT_PER_PARAMETER = 1e-6


@dataclass(repr=False)
class Run:
    """What `train` returns: the trained `net`, its `history` and its `test_measures`."""

    record: Record  # what run.json holds
    recipe: Recipe
    data: Dataset
    trainer: Trainer
    history: History = field(default_factory=History)
    folder: Path | None = None
    score_lines: list[str] = field(default_factory=list)  # the result as text, once there is one
    notes: list[str] = field(default_factory=list)  # on that result

    @property
    def net(self) -> Net:
        """The net that is trained."""
        return self.trainer.net

    @property
    def test_accuracy(self) -> float | None:
        """From 0 to 1, once a run on classes or masks has finished."""
        return self.record.get("test_accuracy")

    @property
    def test_measures(self) -> Metrics | None:
        """The task's metrics by name, the main one first, once the run has finished."""
        return self.record.get("test_measures")

    @property
    def baseline_measures(self) -> Metrics | None:
        """The same metrics of the best predictions that need no net."""
        return self.record.get("baseline_measures")

    @property
    def test_interval(self) -> Interval:
        """The two ends of the main metric's 95% interval."""
        return self.record.get("test_interval")

    @property
    def folds(self) -> list[Any]:
        """Each fold's metrics, if the run is cross-validated. None stands for one yet to come."""
        return self.record.get("folds") or []

    def finish(self, on_step: Callable[[Step], None] | None = None, progress: bool = True) -> None:
        """Train to the end, and score the test split. However that ends, the folder says so."""
        checkpoints = Checkpoints(self)
        data = self.data
        try:
            if None in self.folds:
                data = self._cross_validate(checkpoints, progress)
            if self.history.is_over(self.record["epochs"], self.recipe.patience):
                self.history.restore_best_weights(self.net)
            else:
                if self.record["status"] != "running":
                    checkpoints.save("running")
                self.recipe.fit(
                    self.trainer,
                    data,
                    history=self.history,
                    on_step=on_step,
                    progress=progress,
                    callbacks=[checkpoints],
                )
            result = evaluate(self, data)
        except (KeyboardInterrupt, InputError, DivergedError) as error:
            vars(error)["run"] = self
            checkpoints.save("diverged" if isinstance(error, DivergedError) else "interrupted")
            raise
        self.record.update(scores_of(result))
        checkpoints.save("finished")
        self.score_lines = result.score_lines()
        if self.folds:
            self.score_lines += fold_lines(self.folds, data)
        self.notes = result.notes + closing_notes(self.record, self.net, self.data, self.history)

    def _cross_validate(self, checkpoints: "Checkpoints", progress: bool) -> Dataset:
        """Score the folds that remain. Returns the data, with any frozen features for reuse.

        The folds come before the run's own training, so that each can start from its untrained net.
        """
        data = self.data
        if not (self.recipe.augment or TASKS[data.task].is_per_pixel):
            data = with_features(self.net, data, data._parts, progress)
        for fold, measures in enumerate(self.folds):
            if measures is None:
                began = perf_counter()
                self.folds[fold] = score_fold(fold, data, self.recipe, self.trainer, progress)
                checkpoints.began_at += perf_counter() - began  # `seconds` is for the run's own net
                checkpoints.after_epoch({})
        return data

    def write(self, folder: Path) -> None:
        """Write the run's files. run.json comes after the others, so it never promises too much."""
        record = self.record
        if record["data"] and not known_name(record["data"]):
            with suppress(ValueError):  # on Windows, another drive has no relative path
                relative = os.path.relpath(record["data"], folder.resolve())
                record["data_relative"] = Path(relative).as_posix()
        with uninterrupted():
            if record["status"] != "diverged":  # then the last finite weights stay
                with _unless_open():
                    write_checkpoint(folder, record, self.trainer, self.history, self.data)
                with _unless_open():
                    save(self.net, folder / "model.npz")
            if self.data.train.files and not (folder / FILE_LIST).exists():
                write_file(folder / FILE_LIST, files_csv(self.data))
            with _unless_open():
                self.history.save(folder / "history.csv")
            with _unless_open():
                write_record(folder, record)
        if record["status"] != "running":
            from pycnn import plots

            with _unless_open():
                curves = plots.loss_curves(self.history, title=title_of(record))
                plots.save(curves, folder / "loss.png")

    def write_anew(self, folder: Path) -> None:
        """Make a folder this run's own, in place of any run that was there."""
        self.folder = folder
        _remove_run_files(folder)
        try:
            self.write(folder)
        except BaseException:
            _remove_run_files(folder)  # half a run would be in the way of the next try
            raise

    def __repr__(self) -> str:
        took = f"{len(self.history):,} steps in {self.record['seconds']:.0f} s"
        lines = [f"Run of {title_of(self.record)}; {self.record['status']} after {took}"]
        lines += self.score_lines
        if self.folder:
            lines.append(f"folder: {self.folder}")
        lines += [f"note: {text}" for text in self.notes]
        return "\n".join(map(visible, lines))


class Checkpoints(Callback):
    """Saves a run after each epoch, unless it was saved only a moment ago."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.saved_at = perf_counter()
        self.began_at = self.saved_at - run.record["seconds"]

    def after_epoch(self, metrics: Metrics) -> None:
        parameters = sum(param.value.size for param in self.run.net.params)
        wait = WAIT_PER_PARAMETER * parameters + WAIT_PER_ROW * len(self.run.history)
        if perf_counter() - self.saved_at > wait:
            self.save("running")

    def save(self, status: str) -> None:
        """Bring the run's record up to date, and its folder too if it has one."""
        run = self.run
        best_epoch = run.history.best_epoch() if run.recipe.patience else None
        val_accuracy = run.history.last("val_accuracy")
        if best_epoch and status == "finished":  # the net is back at that epoch
            val_accuracy = run.history.epochs()[best_epoch - 1].get("val_accuracy")
        run.record.update(
            status=status,
            seconds=round(perf_counter() - self.began_at, 2),
            steps=len(run.history),
            best_epoch=best_epoch,
            val_accuracy=val_accuracy,
        )
        if run.folder:
            run.write(run.folder)
        self.saved_at = perf_counter()


def _remove_run_files(folder: Path) -> None:
    for name in RUN_FILES:
        (folder / name).unlink(missing_ok=True)


@contextmanager
def _unless_open() -> Iterator[None]:
    """Windows cannot replace a file that Excel, a viewer or a virus scanner has open."""
    try:
        yield
    except PermissionError as error:
        warn(
            f"{error.filename} is not up to date, as another program seems to have it open; "
            "close it, and the next epoch or 'pycnn resume' writes it"
        )
