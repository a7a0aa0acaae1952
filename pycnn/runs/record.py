"""The two records of a run: run.json for people and programs, and the checkpoint to resume."""

import json
import platform
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from pycnn.datasets import Dataset
from pycnn.datasets.tree import RUN_FILES
from pycnn.layers import Layer
from pycnn.models import modelfile
from pycnn.models.sizing import MAX_PARAMETERS
from pycnn.net import Net
from pycnn.net.building import arrays_of
from pycnn.runs.recipe import Recipe
from pycnn.support import Array, InputError, PathLike, atomic_write, read_npz
from pycnn.trainers import TRAINERS, Trainer
from pycnn.training.history import History
from pycnn.version import __version__

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

LIST = "files.csv"  # of the data's images, if it is made of files

Record = dict[str, Any]
Settings = TypeVar("Settings", bound="DataclassInstance")


def new_record(about_data: Record, recipe: Recipe, trainer: Trainer) -> Record:
    """The record of a run that is about to start."""
    versions = {"pycnn": __version__, "numpy": np.__version__, "python": platform.python_version()}
    return {
        "format": modelfile.FORMAT,
        "status": "running",
        **json.loads(json.dumps(about_data, default=int)),
        "data_relative": None,  # to the run folder, in case the two move together
        **{f.name: _as_json(getattr(recipe, f.name)) for f in fields(recipe)},
        "trainer_options": _as_json(trainer.options()),
        "versions": versions,
        **{"steps": 0, "best_epoch": None, "val_accuracy": None, "test_accuracy": None},
        **{"test_measures": None, "baseline_measures": None, "seconds": 0.0},
    }


def hashes_of(data: Dataset) -> Record:
    """What tells whether the data is still the same. The fingerprint leaves out `val`."""
    val = data.val and replace(data, train=data.val, test=data.val).fingerprint()
    return {"data_hash": data.fingerprint(), "val_hash": val}


def _as_json(value: Any) -> Any:
    """An option as run.json holds it. Python's objects are described; a checkpoint has them."""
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


def part_of(record: Record, kind: type[Settings]) -> Settings:
    """The Recipe or the Source within a record."""
    record = {"split": "random"} | record  # the only kind before format 4
    return kind(**{f.name: record[f.name] for f in fields(kind) if f.name in record})


def write_record(folder: Path, record: Record) -> None:
    """Replace a run's run.json."""
    with atomic_write(folder / "run.json") as file:
        file.write(json.dumps(record, indent=2).encode() + b"\n")


def read_record(run: PathLike) -> Record | None:
    """The run.json of a run folder, or of the one that holds this model.npz; None without one."""
    path = folder_of(run) / "run.json"
    if not path.is_file():
        return None
    try:
        record: Record = json.loads(path.read_bytes())
        modelfile.require_format(record["format"])
        part_of(record, Recipe), record["data"], record["status"], record["data_hash"]
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"{path} is damaged: {error!r}") from error
    return record


def read_history(run: PathLike) -> History:
    """The history of a run folder, or the one in a CSV file."""
    folder = folder_of(run)
    path = folder if folder.suffix.lower() == ".csv" else folder / "history.csv"
    if not path.is_file():
        raise InputError(f"{run} is not a run folder: it has no history.csv")
    return History.load(path)


def folder_of(run: PathLike) -> Path:
    """A run's folder, given that or one of its files."""
    path = Path(run)
    return path.parent if path.name in RUN_FILES else path


def title_of(record: Record) -> str:
    """The main settings in a line."""
    net = Path(record["net"]).name if len(record["net"]) < 40 else "own net"
    if record.get("source"):
        net = f"{Path(record['source']).name} ({'fine-tuned' if record['fine_tune'] else 'frozen'})"
    decays = [name for name in ("l1_decay", "l2_decay", "weight_decay") if record[name]]
    return (
        f"{net} on {Path(record['data']).name or 'own data'}: {Path(record['trainer']).name}, "
        f"learning rate {record['learning_rate']:g} ({record['schedule']}), "
        f"batch {record['batch_size']}"
    ) + "".join(f", {name} {record[name]:g}" for name in decays)


def write_checkpoint(
    path: Path, trainer: Trainer, history: History, record: Record, is_validation: Array | None
) -> None:
    """A model file, and more. It needs no generator: each follows from the seed and a counter."""
    counters = {"updates": trainer.t, "passes": trainer.net.passes}
    kind = {"class": type(trainer).__name__, "custom": type(trainer) not in TRAINERS}
    arrays = modelfile.to_arrays(trainer.net)
    arrays["run"] = np.array(json.dumps({"record": record, "trainer": kind, **counters}))
    arrays["history"] = np.frombuffer(history.to_csv(), np.uint8)
    arrays |= {f"state/{i}/{name}": state for (name, i), state in sorted(trainer.states.items())}
    arrays |= {f"best/{name}": array for name, array in history.best_weights.items()}
    if is_validation is not None:
        arrays["is_validation"] = is_validation
    modelfile.write_arrays(path, arrays)


def read_checkpoint(
    path: Path, custom: Sequence[type]
) -> tuple[Trainer, History, Record, Array | None]:
    """What `write_checkpoint` was given."""
    arrays = read_npz(path, max_numbers=6 * MAX_PARAMETERS, limit="200 million parameters")
    with modelfile.reporting_damage(path, arrays):
        net, run = modelfile.from_arrays(arrays, custom), json.loads(str(arrays["run"]))
        among = custom if run["trainer"]["custom"] else TRAINERS
        kind = modelfile.find_custom(run["trainer"]["class"], among, Trainer)
        recipe = part_of(run["record"], Recipe)
        trainer, net.fast = recipe.build_trainer(net, kind), recipe.fast
        trainer.t, net.passes = int(run["updates"]), int(run["passes"])
        for key in (key for key in arrays if key.startswith("state/")):
            _, i, name = key.split("/", 2)
            if arrays[key].shape != (net.params[int(i)].value.size,):
                raise InputError(f"{key} does not fit {net.params[int(i)].name}")
            trainer.states[name, int(i)] = arrays[key]
        history = History.from_csv(arrays["history"].tobytes(), path)
        for name, own in arrays_of(net).items():
            if f"best/{name}" in arrays:
                history.best_weights[name] = arrays[f"best/{name}"].reshape(own.shape)
        net.steps = trainer.t if net.steps is None and not recipe.source else net.steps
        return trainer, history, run["record"], arrays.get("is_validation")
