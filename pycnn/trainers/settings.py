"""A trainer's settings: what they may be, and their plain values for one update."""

import inspect
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from pycnn.schedules import Schedule
from pycnn.support import (
    InputError,
    require_flag,
    require_number,
    require_one_of,
    require_whole,
    warn,
)

if TYPE_CHECKING:
    from pycnn.trainers import Trainer

FOR_THE_WHOLE_NET = {"batch_size", "loss_scale", "state_dtype"}


def check_value(name: str, value: Any) -> None:
    """Refuse a value out of range. Of a function, only a schedule's ends can be seen early."""
    if isinstance(value, Schedule):
        check_value(name, value(0))
        check_value(name, value(1))
    elif callable(value):
        return
    elif name in ("momentum", "rho", "beta1", "beta2"):
        require_number(name, value, below=1)
    elif name in ("learning_rate", "l1_decay", "l2_decay", "weight_decay", "eps"):
        require_number(name, value)
    elif name == "loss_scale" or (name == "max_norm" and value is not None):
        require_number(name, value, positive=True)
    elif name in ("centered", "tf_variant"):
        require_flag(name, value)


def check_class(kind: type["Trainer"]) -> None:
    """Point out settings that a subclass declares in vain, because it is no dataclass."""
    for base in kind.__mro__:
        if "__dataclass_fields__" in vars(base):
            return
        declared = [*inspect.get_annotations(base), *kind.__dataclass_fields__]
        ignored = [name for name in vars(base) if name in declared and name[0] != "_"]
        if ignored:
            warn(
                f"{base.__name__} is not a dataclass, so its {ignored[0]} is not a setting; "
                "put @dataclass(kw_only=True) above the class, and give each setting a type"
            )


def checked_options(trainer: "Trainer") -> dict[str, Any]:
    """The trainer's `options`. Refuses values out of range, and overrides of unknown names."""
    common = trainer.options()
    require_whole("batch_size", trainer.batch_size)
    for name, value in common.items():  # this runs for every batch, so it checks only new values
        if name not in trainer._checked or trainer._checked[name] is not value:
            check_value(name, value)
    trainer._checked = common
    for param_name, own in trainer.overrides.items():
        require_one_of("parameter", param_name, (param.name for param in trainer.net.params))
        for name, value in own.items():
            if name in FOR_THE_WHOLE_NET:
                raise InputError(f"{name} holds for the whole net, not for {param_name} alone")
            require_one_of("setting", name, (n for n in common if n not in FOR_THE_WHOLE_NET))
            check_value(name, value)
    return common


def resolve(trainer: "Trainer") -> list[SimpleNamespace]:
    """Each parameter's settings for one step, as plain numbers.

    Functions are called at the trainer's progress, and overrides and `rate_mul` are applied. Each
    result also has `changing`, the names of the settings that are functions, and `frozen`.
    """
    common = checked_options(trainer)  # again, since a setting may have been changed
    if all(param.frozen for param in trainer.net.params):
        raise InputError("this net has no parameters to train")
    called: dict[int, float] = {}  # a function is called once, however many parameters use it

    def evaluated(given: dict[str, Any]) -> dict[str, Any]:
        changing = [name for name, value in given.items() if callable(value)]
        values = given | {"changing": changing}
        for name in changing:
            if trainer.progress is None:
                raise InputError(
                    f"{name} is a function of progress, but trainer.progress is not set. "
                    "pycnn.fit sets it; in a loop of your own, move it from 0 to 1."
                )
            key = id(given[name])
            if key not in called:
                called[key] = given[name](trainer.progress)
                check_value(name, called[key])
            values[name] = called[key]
        return values

    usual = evaluated(common)
    resolved = []
    for param in trainer.net.params:
        own = trainer.overrides.get(param.name)
        values = evaluated({**common, **own}) if own else usual
        s = SimpleNamespace(**values)
        s.learning_rate *= param.rate_mul
        # A schedule that touches 0 is only passing through, but a constant 0 freezes.
        s.frozen = param.frozen or (s.learning_rate == 0 and "learning_rate" not in s.changing)
        resolved.append(s)
    return resolved


def state_type(asked: DTypeLike | None, net_type: DTypeLike) -> DTypeLike:
    """The type of a trainer's state: as asked, or else the net's, but float32 at the least."""
    if asked is None:
        return np.result_type(net_type, np.float32)
    name = asked.__name__ if isinstance(asked, type) else str(asked)
    require_one_of("state_dtype", name, ["float16", "float32", "float64"])
    return np.dtype(name)
