"""A run: training that keeps a folder up to date, so that it can be stopped at any moment."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter

from pycnn.datasets import Dataset
from pycnn.datasets.dataset import files_csv
from pycnn.datasets.loading import known_name
from pycnn.inference.evaluation import evaluate, score_lines
from pycnn.models.modelfile import save
from pycnn.net import Net
from pycnn.runs.advice import closing_notes
from pycnn.runs.recipe import Recipe
from pycnn.runs.record import LIST, Record, part_of, title_of, write_checkpoint, write_record
from pycnn.support import (
    DivergedError,
    InputError,
    atomic_write,
    uninterrupted,
    visible,
    warn,
)
from pycnn.tasks import Metrics
from pycnn.trainers import Trainer
from pycnn.training.history import History, best_epoch, is_over
from pycnn.training.logbook import Step, restore_best

# A long history or a large net is slow to save. After a short epoch, the run waits this many
# seconds for each row and for each parameter, so that saving stays a small share of the time.
WAIT_PER_ROW, WAIT_PER_PARAMETER = 1e-4, 1e-6


@dataclass(repr=False)
class Run:
    """What `train` returns: the trained `net`, its `history` and its `test_measures`."""

    record: Record  # what run.json holds
    data: Dataset
    trainer: Trainer
    history: History = field(default_factory=History)
    folder: Path | None = None
    notes: list[str] = field(default_factory=list)  # on the result, once there is one
    _recipe: Recipe | None = None  # which, unlike the record, can hold a function
    _scores: list[str] = field(default_factory=list)  # the result, as text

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
        """The task's measures by name, the headline first, once the run has finished."""
        return self.record.get("test_measures")

    @property
    def baseline_measures(self) -> Metrics | None:
        """The same of the best predictions that need no net."""
        return self.record.get("baseline_measures")

    def finish(self, on_step: Callable[[Step], None] | None = None, progress: bool = True) -> None:
        """Train to the end, and score the test split. However it ends, the folder says so."""
        recipe = self._recipe or part_of(self.record, Recipe)
        began = saved = perf_counter()
        began -= self.record["seconds"]
        wait = WAIT_PER_PARAMETER * sum(param.value.size for param in self.net.params)

        def keep(status: str) -> None:
            nonlocal saved
            self.record |= {"status": status, "seconds": round(perf_counter() - began, 2)}
            self._note_progress()
            if self.folder:
                self.write(self.folder)
            saved = perf_counter()

        def after_step(step: Step) -> None:
            if step.ends_epoch and perf_counter() - saved > wait + WAIT_PER_ROW * step.number:
                keep("running")
            if on_step:
                on_step(step)

        try:
            if is_over(self.history, self.record["epochs"], recipe.patience):
                restore_best(self.trainer, self.history)
            else:
                if self.record["status"] != "running":
                    keep("running")
                recipe.fit(self.trainer, self.data, self.history, after_step, progress)
            result = evaluate(self.net, self.data)
        except (KeyboardInterrupt, InputError, DivergedError) as error:
            vars(error)["run"] = self
            keep("diverged" if isinstance(error, DivergedError) else "interrupted")
            raise
        self.record |= {
            "test_accuracy": result.measures.get("accuracy"),
            "test_measures": result.measures,
            "baseline_measures": result.baseline_measures,
            "is_training_score": result.is_training_score,
        }
        keep("finished")
        self._scores = score_lines(result)
        self.notes = result.notes + closing_notes(self.record, self.net, self.data, self.history)

    def write(self, folder: Path) -> None:
        """The checkpoint first and run.json after it, so that it never promises too much."""
        if self.record["data"] and not known_name(self.record["data"]):
            with suppress(ValueError):  # on Windows, another drive has no relative path
                relative = os.path.relpath(self.record["data"], folder.resolve())
                self.record["data_relative"] = Path(relative).as_posix()
        with uninterrupted():
            if self.data.train.files and not (folder / LIST).exists():
                with atomic_write(folder / LIST) as file:
                    file.write(files_csv(self.data))
            if self.record["status"] != "diverged":  # keep the last finite weights
                state = self.trainer, self.history, self.record, self.data.train.is_validation
                _unless_open(lambda: write_checkpoint(folder / "checkpoint.npz", *state))
                _unless_open(lambda: save(self.net, folder / "model.npz"))
            _unless_open(lambda: self.history.save(folder / "history.csv"))
            _unless_open(lambda: write_record(folder, self.record))
        if self.record["status"] != "running":
            from pycnn import plots

            curves = plots.loss_curves(self.history, title=title_of(self.record))
            _unless_open(lambda: plots.save(curves, folder / "loss.png"))

    def _note_progress(self) -> None:
        accuracies, record = self.history.curve("val_accuracy")[1].tolist(), self.record
        record["steps"] = len(self.history)
        record["best_epoch"] = best_epoch(self.history) if record.get("patience") else None
        kept = record["best_epoch"] if record["status"] == "finished" else None
        record["val_accuracy"] = accuracies[(kept or 0) - 1] if accuracies else None

    def __repr__(self) -> str:
        took = f"{len(self.history):,} steps in {self.record['seconds']:.0f} s"
        lines = [f"Run of {title_of(self.record)}; {self.record['status']} after {took}"]
        lines += [*self._scores, *[f"folder: {self.folder}"] * bool(self.folder)]
        return "\n".join(map(visible, [*lines, *(f"note: {text}" for text in self.notes)]))


def _unless_open(write: Callable[[], object]) -> None:
    """Windows cannot replace a file that Excel, a viewer or a virus scanner has open."""
    try:
        write()
    except PermissionError as error:
        warn(
            f"{error.filename} is not up to date, as another program seems to have it open; "
            "close it, and the next epoch or 'pycnn resume' writes it"
        )
