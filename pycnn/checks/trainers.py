"""What the training loop relies on a trainer for. No check can know which formula you meant."""

from typing import Any

import numpy as np

from pycnn.checks.report import CheckError, failure, require_close
from pycnn.layers import Dense, Tanh
from pycnn.losses import Regression
from pycnn.net import Net
from pycnn.support import Array
from pycnn.trainers import Trainer

STEPS, BATCH = 6, 16

Options = dict[str, Any]  # the arguments of a class, by name


def check_trainer(cls: type[Trainer], **options: Any) -> None:
    """Raise CheckError unless the trainer, made with these options, keeps its contract.

    >>> from pycnn import RMSProp
    >>> check_trainer(RMSProp, centered=True)
    """
    if not (isinstance(cls, type) and issubclass(cls, Trainer)) or cls.__abstractmethods__:
        name = getattr(cls, "__name__", cls)
        raise CheckError(f"{name} must be a subclass of Trainer with an update method")
    try:
        with np.errstate(all="ignore"):
            _check_survives_no_gradient(cls, options)
            _check_descends(cls, options)
            _check_settings(cls, options)
            _check_resumes(cls, options)
    except CheckError as error:
        raise CheckError(f"{cls.__name__}: {error}") from None


def _check_survives_no_gradient(cls: type[Trainer], options: Options) -> None:
    trainer = new_trainer(cls, options)
    before = _weights(trainer)
    trainer.train(np.zeros((BATCH, 4)), np.zeros((BATCH, 2)))
    if not np.isfinite(after := _weights(trainer)).all():
        cause = "0 / 0; add an eps to what you divide by"
        require_close("p", after, before, ("after a gradient of 0", "before it"), cause)


def _check_descends(cls: type[Trainer], options: Options) -> None:
    trainer = new_trainer(cls, options)
    start, before = _weights(trainer), trainer.net.cost(*_examples())
    if np.array_equal(trained_weights(trainer, 1), start):
        raise failure("no weight moved", "p = ... where p[j] = ... belongs, or a step of 0")
    costs = []
    for _ in range(STEPS):
        costs.append(trainer.net.cost(*_examples()))
        trained_weights(trainer, 1)
    if not min(costs) < before:
        cause = "p goes with the gradient, not against it, or the default learning rate is huge"
        raise failure(f"the loss went from {before:.7g} to {costs[-1]:.7g}", cause)


def _check_settings(cls: type[Trainer], options: Options) -> None:
    plain = new_trainer(cls, options)
    given = {name: value for name, value in plain.options().items() if type(value) is float}
    others = {name: value / 2 for name, value in given.items()}
    overrides = {param.name: given for param in plain.net.params}
    overridden = new_trainer(cls, options | others | {"overrides": overrides})
    cause = "update reads self.NAME, which skips schedules and overrides; use self.settings[i].NAME"
    how = "with its settings given as overrides", "with them given plainly"
    require_close("p", trained_weights(overridden), trained_weights(plain), how, cause)


def _check_resumes(cls: type[Trainer], options: Options) -> None:
    first = new_trainer(cls, options)
    trained_weights(first)
    second = new_trainer(cls, options)
    second.t, second.states = first.t, {key: a.copy() for key, a in first.states.items()}
    for new, old in zip(second.net.params, first.net.params, strict=True):
        new.value[...] = old.value
    cause = "it remembers something on self; keep it in self.state(name, i), which is saved"
    how = "after a resume", "without one"
    require_close("p", trained_weights(second), trained_weights(first), how, cause)


def new_trainer(cls: type[Trainer], options: Options) -> Trainer:
    """A trainer of a tiny net, which is the same every time."""
    layers = [Dense(5), Tanh(), Dense(3), Tanh(), Dense(2)]  # Muon needs a middle one
    net = Net((4,), layers, loss=Regression(), dtype=np.float64)
    options = options | {"batch_size": BATCH}
    trainer = cls(net, **options)
    trainer.progress = 0.5
    return trainer


def _examples() -> tuple[Array, Array]:
    x = np.random.default_rng(1).normal(size=(BATCH, 4))
    return x, x[:, :2] - x[:, 2:]


def trained_weights(trainer: Trainer, steps: int = STEPS) -> Array:
    """All the weights, flat, after so many more steps on one batch."""
    for _ in range(steps):
        trainer.train(*_examples())
    return _weights(trainer)


def _weights(trainer: Trainer) -> Array:
    return np.concatenate([param.value.ravel() for param in trainer.net.params])
