"""The two records of a run: run.json, for people and programs, and the checkpoint to resume."""

import json
import platform
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from pycnn.datasets import Dataset
from pycnn.datasets.copies import hash_of
from pycnn.datasets.listing import RUN_FILES
from pycnn.layers import Layer
from pycnn.loops.evaluation import Evaluation
from pycnn.loops.history import History
from pycnn.models import modelfile
from pycnn.models.sizing import MAX_PARAMETERS
from pycnn.net import Net
from pycnn.runs.data import DataOptions
from pycnn.runs.recipe import Recipe
from pycnn.support import Array, InputError, PathLike, read_npz, warn, write_file
from pycnn.trainers import TRAINERS, Trainer
from pycnn.version import __version__

FILE_LIST = "files.csv"  # in a run folder: each image file, with its label and its split
# What a checkpoint holds of how the data was split, since the list of files does not tell.
SPLIT_ARRAYS = {"is_validation": ("train", "is_validation")} | {
    f"{split}/{name}": (split, name) for split in ("train", "test") for name in ("blocks", "folds")
}
Record = dict[str, Any]  # what run.json holds; docs/files.md explains its keys
Options = TypeVar("Options", Recipe, DataOptions)


def new_record(options: DataOptions, data: Dataset, recipe: Recipe, trainer: Trainer) -> Record:
    """The record of a run that is about to start."""
    versions = {"pycnn": __version__, "numpy": np.__version__, "python": platform.python_version()}
    return {
        "format": modelfile.FORMAT,
        "status": "running",
        **json.loads(json.dumps(asdict(options), default=int)),
        **data_hashes(data),
        "task": data.task,
        "split": data.split,
        "held_out": data.held_out,
        "inherited": len(trainer.net.trained_on),
        "table": data._table,
        "data_relative": None,  # to the run folder, in case the two move together
        **_as_json(vars(recipe)),
        "trainer_options": _as_json(trainer.options()),
        "versions": versions,
        "steps": 0,
        **dict.fromkeys(
            [
                "best_epoch",
                "val_accuracy",
                "test_accuracy",
                "test_measures",
                "test_interval",
                "baseline_measures",
            ]
        ),
        "seconds": 0.0,
    }


def scores_of(result: Evaluation) -> Record:
    """What a finished run records of its test. `test_hash` stands for its examples and labels."""
    hashes = result.split._arrays.get("hashes", np.arange(len(result.labels)))
    examples = [result.classes, np.sort(hashes).tolist()]
    if result.labels.ndim < 3:  # masks depend on the size that the run chose
        examples.append(result.labels[hashes.argsort(stable=True)].tolist())
    return {
        "test_accuracy": result.measures.get("accuracy"),
        "test_measures": result.measures,
        "test_interval": result.interval,
        "baseline_measures": result.baseline_measures,
        "is_training_score": result.is_training_score,
        "test_hash": f"{hash_of(repr(examples).encode()):x}",
    }


def data_hashes(data: Dataset) -> Record:
    """What tells whether the data is still the same. `Dataset.fingerprint` leaves out `val`."""
    val_hash = data.val and replace(data, train=data.val, test=data.val).fingerprint()
    return {"data_hash": data.fingerprint(), "val_hash": val_hash}


def _as_json(value: Any) -> Any:
    """An option as run.json holds it. A Python object is only described."""
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        if value and not isinstance(value[0], Layer):  # a setting, such as two betas
            return [*map(_as_json, value)]
        return ", ".join(map(repr, value)) or "[]"
    if isinstance(value, Net | type) or hasattr(value, "net"):
        return getattr(value, "__name__", "a trained net")
    if isinstance(value, np.generic):
        return value.item()
    return value if isinstance(value, int | float | str | None) else str(value)


def options_in(record: Record, kind: type[Options]) -> Options:
    """The Recipe or the DataOptions within a record."""
    record = {"split": "random", "draft": False, **record}  # as they were before format 4
    return kind(**{name: record[name] for name in kind.__dataclass_fields__ if name in record})


def title_of(record: Record) -> str:
    """The main settings, in one line."""
    if record.get("source"):
        how = "fine-tuned" if record["fine_tune"] else "frozen"
        net = f"{Path(record['source']).name} ({how})"
    else:
        net = Path(record["net"]).name if len(record["net"]) < 40 else "own net"
    title = (
        f"{net} on {Path(record['data']).name or 'own data'}: {Path(record['trainer']).name}, "
        f"learning rate {record['learning_rate']:g} ({record['schedule']}), "
        f"batch {record['batch_size']}"
    )
    for name in ("l1_decay", "l2_decay", "weight_decay"):
        if record[name]:
            title += f", {name} {record[name]:g}"
    return title


def folder_of(run: PathLike) -> Path:
    """A run's folder, given that folder or one of its files."""
    path = Path(run)
    return path.parent if path.name in RUN_FILES else path


def write_record(folder: Path, record: Record) -> None:
    """Replace a run's run.json."""
    write_file(folder / "run.json", json.dumps(record, indent=2).encode() + b"\n")


def read_record(run: PathLike) -> Record:
    """A run's run.json. It is empty for a model file that has no run folder."""
    path = folder_of(run) / "run.json"
    if not path.is_file():
        return {}
    try:
        record: Record = json.loads(path.read_bytes())
        modelfile.require_format(record["format"])
        for key in {"data", "status", "data_hash"} - record.keys():
            raise KeyError(key)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"{path} is damaged: {error!r}") from error
    return record


def read_history(run: PathLike) -> History:
    """The history of a run folder, or the one in a CSV file."""
    path = folder_of(run)
    if path.suffix.lower() != ".csv":
        path /= "history.csv"
    if not path.is_file():
        raise InputError(f"{run} is not a run folder: it has no history.csv")
    return History.load(path)


def write_checkpoint(
    folder: Path, record: Record, trainer: Trainer, history: History, data: Dataset
) -> None:
    """A model file, with all else that resuming needs.

    No random generator is stored, since each is made afresh from the seed and a counter.
    """
    kind = type(trainer)
    run = {
        "record": record,
        "trainer": {"class": kind.__name__, "custom": kind not in TRAINERS},
        "updates": trainer.t,
        "passes": trainer.net.passes,
    }
    arrays = modelfile.to_arrays(trainer.net)
    arrays["run"] = np.array(json.dumps(run))
    arrays["history"] = np.frombuffer(history.to_csv(), np.uint8)
    arrays |= {f"state/{i}/{name}": state for (name, i), state in sorted(trainer.states.items())}
    arrays |= {f"best/{name}": array for name, array in history.best_weights.items()}
    for key, (split, name) in SPLIT_ARRAYS.items():
        if name in data._parts[split]._arrays:
            arrays[key] = data._parts[split]._arrays[name]
    modelfile.write_arrays(folder / "checkpoint.npz", arrays)


def read_checkpoint(path: Path, custom: Sequence[type]) -> tuple[Record, Recipe, Trainer, History]:
    """What `write_checkpoint` was given, and the record's recipe."""
    arrays = _read_checkpoint_arrays(path)
    with modelfile.reporting_damage(path, arrays):
        run = json.loads(str(arrays["run"]))
        recipe = options_in(run["record"], Recipe)
        net = modelfile.from_arrays(arrays, custom)
        net.fast = recipe.fast
        net.passes = int(run["passes"])
        classes = custom if run["trainer"]["custom"] else TRAINERS
        kind = modelfile.find_custom(run["trainer"]["class"], classes, Trainer)
        trainer = recipe.trainer_of_class(kind, net)
        trainer.t = int(run["updates"])
        if net.steps is None and not recipe.source:  # format 1 did not count them
            net.steps = trainer.t
        history = History.from_csv(arrays["history"].tobytes(), path)
        for key, array in arrays.items():
            match key.split("/", 2):
                case ["state", i, name]:
                    trainer.states[name, int(i)] = array.reshape(net.params[int(i)].value.size)
                case ["best", name]:
                    history.best_weights[name] = array.reshape(net.arrays()[name].shape)
        return run["record"], recipe, trainer, history


def with_stored_splits(data: Dataset, run: PathLike) -> Dataset:
    """A run's own data, loaded again, with the `SPLIT_ARRAYS` that its checkpoint has."""
    try:
        arrays = _read_checkpoint_arrays(folder_of(run) / "checkpoint.npz")
    except (InputError, OSError) as error:
        if data.split == "blocks":
            warn(f"without the checkpoint's blocks, an interval may be too narrow: {error}")
        return data
    for key in arrays.keys() & SPLIT_ARRAYS:
        split, name = SPLIT_ARRAYS[key]
        changed: Any = {split: replace(data._parts[split], **{name: arrays[key]})}  # type: ignore[arg-type]
        data = replace(data, **changed)
    return data


def _read_checkpoint_arrays(path: Path) -> dict[str, Array]:
    return read_npz(path, max_numbers=6 * MAX_PARAMETERS, limit="200 million parameters")
