"""A run: training that keeps a folder up to date, so that it can be stopped at any moment."""

import secrets
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter

from pycnn.datasets import Dataset
from pycnn.datasets.reading import Progress
from pycnn.experiments.evaluation import Evaluation, evaluate
from pycnn.experiments.history import History
from pycnn.experiments.progress import Step
from pycnn.experiments.validation import bind_to_data
from pycnn.models.modelfile import save
from pycnn.runs import checkpoint
from pycnn.runs.naming import name_of, numbered
from pycnn.runs.recipe import Recipe
from pycnn.runs.record import (
    RUN_FILES,
    Record,
    new_record,
    part_of,
    read_record,
    write_record,
)
from pycnn.runs.rundata import data_to_resume
from pycnn.runs.source import Source
from pycnn.support.errors import DivergedError, InputError
from pycnn.support.interrupts import uninterrupted
from pycnn.trainers import Trainer


@dataclass
class Run:
    """`start` or `resume` one, and then `train` it."""

    folder: Path
    record: Record
    data: Dataset
    trainer: Trainer
    history: History = field(default_factory=History)

    @classmethod
    def start(
        cls, source: Source, data: Dataset, recipe: Recipe, out: Path | None, custom: Sequence[type]
    ) -> "Run":
        """Check everything, and make the folder: `out`, or else the next free one in runs/."""
        source, recipe = source.anchored(), recipe.completed(data)
        trainer = recipe.build_trainer(recipe.build_net(data, custom))
        bind_to_data(trainer.net, data)
        run = cls(Path(), new_record(source, data.fingerprint(), recipe, trainer), data, trainer)
        if out is not None and out.exists():
            run._use_folder(out)
        else:
            run._create_folder(out)
        return run

    @classmethod
    def resume(
        cls, folder: Path, custom: Sequence[type], moved: str | None, progress: Progress
    ) -> "Run":
        """Pick a run up from its checkpoint. `moved` is where its data is now."""
        if not (folder / "checkpoint.npz").is_file():
            raise InputError(f"{folder} is not a run folder: it has no checkpoint.npz")
        if (read_record(folder) or {}).get("status") == "diverged":
            raise InputError(f"{folder} diverged, and would again; start anew with a lower --lr")
        trainer, history, record = checkpoint.read(folder / "checkpoint.npz", custom)
        source, data = data_to_resume(folder, record, trainer.net, moved, progress)
        return cls(folder, record | {"data": source.data}, data, trainer, history)

    def train(self, on_step: Callable[[Step], None]) -> Evaluation:
        """Train to the end, and score the test part. However it ends, the folder says so."""
        began = perf_counter() - self.record["seconds"]

        def keep(status: str) -> None:
            self.record["seconds"] = round(perf_counter() - began, 2)
            self._write(status)

        def after_step(step: Step) -> None:
            if step.ends_epoch:
                keep("running")
            on_step(step)

        try:
            keep("running")
            part_of(self.record, Recipe).fit(self.trainer, self.data, self.history, after_step)
            result = evaluate(self.trainer.net, self.data)
        except KeyboardInterrupt:
            keep("interrupted")
            raise
        except DivergedError:
            keep("diverged")
            raise
        self.record["test_accuracy"] = result.accuracy
        keep("finished")
        return result

    def _write(self, status: str) -> None:
        """The checkpoint first and run.json last, so that it never promises too much."""
        accuracy = self.history.last("val_accuracy")
        self.record |= {"status": status, "steps": len(self.history), "val_accuracy": accuracy}
        with uninterrupted():
            if status != "diverged":  # keep the last finite weights
                checkpoint.write(
                    self.folder / RUN_FILES[0], self.trainer, self.history, self.record
                )
                save(self.trainer.net, self.folder / "model.npz")
            self.history.save(self.folder / "history.csv")
            write_record(self.folder, self.record)

    def _create_folder(self, out: Path | None) -> None:
        """Fill a hidden folder, then rename it: that fails if another run has taken the name."""
        places = (
            [out] if out else numbered(name_of(self.record["data"], type(self.trainer).__name__))
        )
        parent = out.parent if out else Path("runs")
        self.folder = draft = parent / f".{secrets.token_hex(4)}.part"
        try:
            draft.mkdir(parents=True)
            self._write("running")
            for place in (place for place in places if not place.exists()):
                try:
                    self.folder = draft.rename(place)
                    return
                except OSError:
                    if not place.exists():
                        raise
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(out or parent)) from error
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        raise InputError(f"{out} already holds a run; choose another --out")

    def _use_folder(self, out: Path) -> None:
        """Use a folder that exists, unless another run has, or does so at this moment."""
        self.folder, claim = out, out / RUN_FILES[0]
        if taken := [name for name in RUN_FILES if (out / name).exists()]:
            raise InputError(f"{out} already holds a run's {taken[0]}; choose another --out")
        claim.touch(exist_ok=False)
        try:
            self._write("running")
        except BaseException:
            for name in RUN_FILES:
                (out / name).unlink(missing_ok=True)
            raise
