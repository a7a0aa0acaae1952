"""A net in a file: plain arrays, and a JSON description of its layers. See docs/files.md."""

import inspect
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pycnn.layers import LAYERS, Layer
from pycnn.layers.base import MULTIPLIERS
from pycnn.loops.prediction import output_count
from pycnn.losses import LOSSES, Loss, PerPixel
from pycnn.models import pretrained
from pycnn.models.sizing import MAX_PARAMETERS, require_modest_net
from pycnn.net.net import HasNet, Net, as_net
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
OURS = LAYERS + LOSSES

# The attributes of a Net that a file's `config` holds.
SAVED = [
    "input_shape", "layers", "loss", "dtype", "seed", "task", "classes", "columns", "preparation",
    "pixel_max", "pixel_min", "input_max", "mask_values", "steps",
]  # fmt: skip


def save(net: Net | HasNet, path: PathLike) -> None:
    """Write the layers, weights, buffers, class names and input preparation to an .npz file."""
    write_arrays(path, to_arrays(as_net(net)))


def load(path: PathLike, *, custom: Sequence[type] = ()) -> Net:
    """Read a model file or a run folder's model. `custom` lists classes that are not pycnn's.

    A pretrained net's name gives that net. A file or folder of that name comes first.
    """
    if pretrained.is_named(path):
        return pretrained.pretrained(str(path))
    file = Path(path)
    if file.is_dir():
        file /= "model.npz"
    arrays = read_npz(file, max_numbers=MAX_PARAMETERS + 1e6, limit="200 million parameters")
    with reporting_damage(file, arrays):
        return from_arrays(arrays, custom)


def write_arrays(path: PathLike, arrays: dict[str, Any]) -> None:
    """Write an .npz file, whole or not at all."""
    with atomic_write(path) as file:
        np.savez(file, **arrays)


def to_arrays(net: Net) -> dict[str, Any]:
    """What a model file holds."""
    config = {key: getattr(net, key) for key in SAVED}
    config["layers"], config["loss"] = _to_json([net.layers, net.loss], seen=[])
    config["dtype"] = net.dtype.name
    config["multipliers"] = {p.name: [getattr(p, name) for name in MULTIPLIERS] for p in net.params}
    if not _mask_values_fit(net):  # the classes have been renamed
        config["mask_values"] = {}
    text = json.dumps(config, default=lambda numbers: np.asarray(numbers).tolist())
    return {"format": FORMAT, "config": text, "trained_on": net.trained_on, **net.arrays()}


def from_arrays(arrays: dict[str, Array], custom: Sequence[type]) -> Net:
    """The net that `to_arrays` described, in this format or an earlier one."""
    config = _from_json(str(arrays["config"]), custom)
    shape = tuple(config["input_shape"])
    for side in shape:
        require_whole("each side of the input", side)
    require_modest_net(shape, config["layers"])
    net = Net(
        shape, config["layers"], loss=config["loss"], seed=config["seed"], dtype=config["dtype"]
    )

    for name, own in net.arrays().items():
        stored = arrays[name]
        if stored.shape != own.shape or stored.dtype.kind != "f":
            raise InputError(
                f"{name} should be floats of shape {own.shape}, "
                f"but is {stored.dtype} of shape {stored.shape}"
            )
        # A buffer may begin at infinity, as a running minimum does.
        if np.isfinite(own).all() and not abs(stored).max(initial=0) <= np.finfo(own.dtype).max:
            raise InputError(f"{name} holds numbers that are not finite")
        own[...] = stored

    net.preparation = config["preparation"]
    digit = ["digit"] if shape == (28, 28, 1) else []
    require_one_of("preparation", net.preparation, ["resize", "crop", *digit])

    # Format 2 added the multipliers, the steps and pixel_max.
    if "multipliers" in config:
        for param in net.params:
            for name, value in zip(MULTIPLIERS, config["multipliers"][param.name], strict=True):
                require_number(f"the {name} of {param.name}", value)
                setattr(param, name, value)
    steps = config.get("steps")
    require_whole("steps", steps or 0, least=0)
    net.count_steps(steps)
    net.pixel_max = config.get("pixel_max", 255)
    require_whole("pixel_max", net.pixel_max)

    # Format 3 added the columns, and the task, which otherwise follows from the loss.
    net.task = config.get("task", "classes" if config["classes"] else net.task)
    require_one_of("task", net.task, TASKS)
    for key in ["classes", "columns"]:
        names = config.get(key)
        if names is not None and len(names) != output_count(net, net.task):
            raise InputError(f"it names {len(names)} {key} for outputs of shape {net.shapes[-1]}")
        setattr(net, key, [*map(str, names)] if names else None)

    # Format 4 added the rest. Until then, masks' classes were named by their values, if at all.
    net.trained_on = np.ravel(arrays.get("trained_on", [])).astype(np.uint64)
    net.input_max = int(config.get("input_max", 0))
    net.pixel_min = int(config.get("pixel_min", 0))
    net.mask_values = dict(config.get("mask_values", {}))
    if net.task == "masks" and net.classes and not net.mask_values:
        are_values = all(map(VALUE.fullmatch, net.classes))
        net.mask_values = {n if are_values else str(i): n for i, n in enumerate(net.classes)}
    if net.mask_values and not _mask_values_fit(net):
        raise InputError("its mask values do not give its classes")
    return net


def _mask_values_fit(net: Net) -> bool:
    """Whether the net's mask values stand for just its classes."""
    classes, _ = numbered(net.mask_values)
    return sorted(classes) == sorted(net.classes or [])


@contextmanager
def reporting_damage(path: Path, arrays: dict[str, Array]) -> Iterator[None]:
    """Check a file's format, and put the file's name before whatever goes wrong in the block."""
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
    """Refuse a file from a newer release."""
    require_whole("its format", number)
    if number > FORMAT:
        raise InputError(f"it has format {number}, from a newer pycnn than this; upgrade pycnn")


def find_custom(name: str, custom: Sequence[type], base: type | tuple[type, ...]) -> Any:
    """The subclass of `base` with that name, among the classes that the user supplied."""
    for kind in custom:
        if kind.__name__ == name and issubclass(kind, base):
            return kind
    raise InputError(
        f"it uses {name}, which is not part of pycnn; "
        f"name the file that defines it with --code FILE.py (in Python, custom=[{name}])"
    )


def _to_json(value: Any, seen: list[int]) -> Any:
    """A layer, a loss or an option, as JSON. `seen` has the ids of the layers so far."""
    if isinstance(value, list | tuple):
        items = [_to_json(item, seen) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if value is None or isinstance(value, int | float | str | np.generic):
        return value
    if not isinstance(value, Layer | Loss):
        raise InputError(
            f"cannot save the option {value!r}: use numbers, text, layers or lists of them"
        )
    if id(value) in seen:
        return {"same_as": seen.index(id(value))}

    kind = type(value)
    options: dict[str, Any] = {}
    if is_dataclass(value):
        options = {f.name: _to_json(getattr(value, f.name), seen) for f in fields(value) if f.init}
    if isinstance(value, PerPixel):  # it keeps its option `loss` as `inner`, as `loss` is a method
        options["loss"] = options.pop("inner")
    if inspect.signature(kind).parameters.keys() - options:
        raise InputError(f"{kind.__name__} has options, so it must be a @dataclass to be saved")
    seen.append(id(value))
    return {"class": kind.__name__, "custom": kind not in OURS, "options": options}


def _from_json(text: str, custom: Sequence[type]) -> Any:
    """Read JSON, and make layers, losses and tuples again of what `_to_json` wrote."""
    seen: list[object] = []

    def revive(item: dict[str, Any]) -> object:  # json calls this on the innermost objects first
        match item:
            case {"tuple": list(values)}:
                return tuple(values)
            case {"same_as": int(i)}:
                return seen[i]
            case {"class": name}:
                kind = find_custom(name, custom if item["custom"] else OURS, (Layer, Loss))
                seen.append(kind(**item["options"]))
                return seen[-1]
        return item

    return json.loads(text, object_hook=revive)
