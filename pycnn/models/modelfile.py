"""A net in a file: plain arrays, and a JSON description of its layers. See docs/files.md."""

import inspect
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pycnn.inference.prediction import output_count
from pycnn.layers import LAYERS, Layer
from pycnn.losses import LOSSES, Loss, PerPixel
from pycnn.models import pretrained
from pycnn.models.sizing import MAX_PARAMETERS, require_modest_net
from pycnn.net import Net
from pycnn.net.building import MULTIPLIERS, arrays_of, count_steps
from pycnn.net.holders import HasNet, as_net
from pycnn.support import (
    Array,
    InputError,
    PathLike,
    atomic_write,
    read_npz,
    require_number,
    require_one_of,
    require_whole,
)
from pycnn.tasks import TASKS
from pycnn.tasks.maskvalues import VALUE, numbered

FORMAT = 4
OURS = (*LAYERS, *LOSSES)


def save(net: Net | HasNet, path: PathLike) -> None:
    """Write the layers, weights, buffers, class names and input preparation to an .npz file."""
    write_arrays(path, to_arrays(as_net(net)))


def load(path: PathLike, *, custom: Sequence[type] = ()) -> Net:
    """Read a model file or a run folder's model. `custom` lists classes that are not pycnn's.

    A pretrained net's name gives that net. A file or folder of that name comes first.
    """
    if pretrained.is_named(path):
        return pretrained.pretrained(str(path))
    file = Path(path) / "model.npz" if Path(path).is_dir() else Path(path)
    arrays = read_npz(file, max_numbers=MAX_PARAMETERS + 10**6, limit="200 million parameters")
    with reporting_damage(file, arrays):
        return from_arrays(arrays, custom)


def write_arrays(path: PathLike, arrays: dict[str, Any]) -> None:
    """Write an .npz file, whole or not at all."""
    with atomic_write(path) as file:
        np.savez(file, **arrays)


def to_arrays(net: Net) -> dict[str, Array]:
    """What a model file holds."""
    seen: list[object] = []
    config = {
        "input_shape": net.input_shape,
        "layers": _describe(net.layers, seen),
        "loss": _describe(net.loss, seen),
        "dtype": net.dtype.name,
        "seed": net.seed,
        "task": net.task,
        "classes": net.classes,
        "columns": net.columns,
        "preparation": net.preparation,
        "pixel_max": net.pixel_max,
        "pixel_min": net.pixel_min,
        "input_max": net.input_max,
        "mask_values": net.mask_values if _values_fit(net) else {},  # classes may have been renamed
        "steps": net.steps,
        "multipliers": {p.name: [getattr(p, name) for name in MULTIPLIERS] for p in net.params},
    }
    text = json.dumps(config, default=lambda number: np.asarray(number).tolist())
    about = {"format": np.array(FORMAT), "config": np.array(text), "trained_on": net.trained_on}
    return about | arrays_of(net)


def from_arrays(arrays: dict[str, Array], custom: Sequence[type]) -> Net:
    """The net that `to_arrays` described."""
    config, seen = json.loads(str(arrays["config"])), list[object]()
    shape, layers = tuple(config["input_shape"]), _revive(config["layers"], seen, custom)
    for side in shape:
        require_whole("each side of the input", side)
    require_modest_net(shape, layers)
    loss = _revive(config["loss"], seen, custom)
    net = Net(shape, layers, loss=loss, seed=config["seed"], dtype=config["dtype"])

    for name, own in arrays_of(net).items():
        stored = arrays[name]
        if stored.shape != own.shape or stored.dtype.kind != "f":
            raise InputError(
                f"{name} should be floats of shape {own.shape}, "
                f"but is {stored.dtype} of shape {stored.shape}"
            )
        # A buffer may begin at infinity, as a running minimum does.
        if np.isfinite(own).all() and not (np.abs(stored) <= np.finfo(own.dtype).max).all():
            raise InputError(f"{name} holds numbers that are not finite")
        own[...] = stored

    # Format 1 lacks the next three.
    for param in net.params if "multipliers" in config else ():
        for name, value in zip(MULTIPLIERS, config["multipliers"][param.name], strict=True):
            require_number(f"the {name} of {param.name}", value)
            setattr(param, name, value)
    require_whole("steps", config.get("steps") or 0, least=0)
    count_steps(net, config.get("steps"))
    require_whole("pixel_max", pixel_max := config.get("pixel_max", 255))
    net.pixel_max = pixel_max

    preparations = ["resize", "crop", *["digit"] * (shape == (28, 28, 1))]
    require_one_of("preparation", config["preparation"], preparations)
    net.preparation = config["preparation"]

    # Formats 1 and 2 lack the task, which then follows from the loss, and the columns.
    net.task = config.get("task", "classes" if config["classes"] else net.task)
    require_one_of("task", net.task, TASKS)
    for key in ("classes", "columns"):
        if (names := config.get(key)) is not None and len(names) != output_count(net):
            raise InputError(f"it names {len(names)} {key} for outputs of shape {net.shapes[-1]}")
        setattr(net, key, names and [str(name) for name in names])

    # Formats 1 to 3 lack the next four. Their masks' classes are named by their values, if at all.
    net.trained_on = arrays.get("trained_on", net.trained_on).astype(np.uint64).ravel()
    net.input_max = int(config.get("input_max", 0))
    net.pixel_min = int(config.get("pixel_min", 0))
    net.mask_values = dict(config.get("mask_values", {}))
    if net.task == "masks" and net.classes and not net.mask_values:
        are_values = all(map(VALUE.fullmatch, net.classes))
        net.mask_values = {n if are_values else str(i): n for i, n in enumerate(net.classes)}
    if net.mask_values and not _values_fit(net):
        raise InputError("its mask values do not give its classes")
    return net


def _values_fit(net: Net) -> bool:
    """Whether the net's mask values stand for just its classes."""
    return bool(net.mask_values) and sorted(numbered(net.mask_values)[0]) == sorted(
        net.classes or []
    )


@contextmanager
def reporting_damage(path: Path, arrays: dict[str, Array]) -> Iterator[None]:
    """Check a file's format, and report whatever is then wrong inside it under its name."""
    if not {"format", "config"} <= set(arrays):
        raise InputError(f"{path} is not a pycnn model: it holds {list(arrays)[:6]}")
    try:
        require_format(arrays["format"].item())
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except KeyError as error:
        raise InputError(f"{path} is damaged: it lacks {error}") from error
    except (ValueError, TypeError, IndexError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}") from error


def require_format(number: Any) -> None:
    """Refuse a file from the future."""
    require_whole("its format", number)
    if number > FORMAT:
        raise InputError(f"it has format {number}, from a newer pycnn than this; upgrade pycnn")


def find_custom(name: str, custom: Sequence[type], base: type | tuple[type, ...]) -> Any:
    """The class of that name among those that the user supplied."""
    for kind in custom:
        if kind.__name__ == name and issubclass(kind, base):
            return kind
    raise InputError(
        f"it uses {name}, which is not part of pycnn; "
        f"name the file that defines it with --code FILE.py (in Python, custom=[{name}])"
    )


def _describe(value: Any, seen: list[object]) -> Any:
    """A layer, a loss or one of their options, as JSON."""
    if isinstance(value, Layer | Loss):
        for i, earlier in enumerate(seen):
            if earlier is value:
                return {"same_as": i}
        kind = type(value)
        names: list[str] = [f.name for f in fields(value) if f.init] if is_dataclass(value) else []
        given = {name: getattr(value, name) for name in names}
        if isinstance(value, PerPixel):  # its option has the name of a method
            given["loss"] = given.pop("inner")
        if not set(inspect.signature(kind).parameters) <= set(given):
            raise InputError(f"{kind.__name__} has options, so it must be a @dataclass to be saved")
        options = {name: _describe(item, seen) for name, item in given.items()}
        seen.append(value)
        return {"class": kind.__name__, "custom": kind not in OURS, "options": options}
    if isinstance(value, list | tuple):
        items = [_describe(item, seen) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, int | float | str):
        return value
    raise InputError(
        f"cannot save the option {value!r}: use numbers, text, layers or lists of them"
    )


def _revive(value: Any, seen: list[object], custom: Sequence[type]) -> Any:
    if isinstance(value, list):
        return [_revive(item, seen, custom) for item in value]
    if not isinstance(value, dict):
        return value
    if "tuple" in value:
        return tuple(_revive(value["tuple"], seen, custom))
    if "same_as" in value:
        return seen[value["same_as"]]
    kind = find_custom(value["class"], custom if value["custom"] else OURS, (Layer, Loss))
    options = {name: _revive(item, seen, custom) for name, item in dict(value["options"]).items()}
    seen.append(kind(**options))
    return seen[-1]
